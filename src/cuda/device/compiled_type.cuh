// For a file whose name ends in _by_type.cu. The build compiles it once for each scalar type, so
// that a large kernel compiles in parallel. Its launchers get the suffixes _s, _d, _c and _z.
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

#if BSV_COMPLEX && BSV_DOUBLE
using CompiledType = Complex<double>;
#define BSV_FOR_COMPILED_TYPE(name) name##_z
#elif BSV_COMPLEX
using CompiledType = Complex<float>;
#define BSV_FOR_COMPILED_TYPE(name) name##_c
#elif BSV_DOUBLE
using CompiledType = double;
#define BSV_FOR_COMPILED_TYPE(name) name##_d
#else
using CompiledType = float;
#define BSV_FOR_COMPILED_TYPE(name) name##_s
#endif

} // namespace bsv
