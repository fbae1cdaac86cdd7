// The sign of a determinant is taken from a sum of angles, so that threads can share the product.
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

// Returns the angle of x divided by π, which is exactly 0 or ±1 for a real number.
template <class T>
BSV_INLINE double half_turns(T x) {
    if (imag(x) == 0)
        return real(x) < 0 ? 1 : 0;
    return atan2(double(imag(x)), double(real(x))) / M_PI;
}

} // namespace bsv
