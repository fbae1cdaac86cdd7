// Host-side helpers for launchers.
#pragma once

#include <cstdint>

#include "batchsolve.h"
#include "cuda/device/reduce.cuh"

namespace bsv {

template <class T>
struct Identity {
    using type = T;
};

template <class... Parameters>
cudaError_t launch_sharing(void (*kernel)(Parameters...), int64_t blocks, int threads,
                           size_t shared_bytes, cudaStream_t stream,
                           typename Identity<Parameters>::type... arguments) {
    if (blocks == 0)
        return cudaSuccess;
    if (blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    void *addresses[] = {&arguments...};
    return cudaLaunchKernel(kernel, dim3(unsigned(blocks)), dim3(threads), addresses, shared_bytes,
                            stream);
}

template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), int64_t blocks, int threads, cudaStream_t stream,
                   typename Identity<Parameters>::type... arguments) {
    return launch_sharing(kernel, blocks, threads, 0, stream, arguments...);
}

// Calls `launcher` with a value of the C++ type that stands for `type`.
template <class Launcher>
cudaError_t with_type(bsv_type type, Launcher launcher) {
    switch (type) {
    case BSV_FLOAT32:
        return launcher(float{});
    case BSV_FLOAT64:
        return launcher(double{});
    case BSV_COMPLEX64:
        return launcher(Complex<float>{});
    case BSV_COMPLEX128:
        return launcher(Complex<double>{});
    default:
        return cudaErrorInvalidValue;
    }
}

} // namespace bsv
