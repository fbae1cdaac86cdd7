// Helpers for the launchers, which are the host functions that queue a kernel on a stream.
#pragma once

#include <cstdint>

#include "batchsolve.h"
#include "cuda/device/recording.h"
#include "cuda/device/reduce.cuh"

namespace bsv {

// Whether a gate (see packed.h) keeps an item out.
BSV_INLINE bool is_skipped(const uint8_t *gate, int64_t item) {
    return gate && gate[item] != BSV_PENDING;
}

// Keeps a parameter out of template deduction, so that an argument is converted to the type that
// the kernel declares.
template <class T>
struct Identity {
    using type = T;
};

// Queues `kernel` with `blocks` thread blocks, each with `threads` threads and `shared_bytes` of
// dynamic shared memory. With no thread blocks it does nothing, and succeeds.
template <class... Parameters>
cudaError_t launch_sharing(void (*kernel)(Parameters...), int64_t blocks, int threads,
                           size_t shared_bytes, cudaStream_t stream,
                           typename Identity<Parameters>::type... arguments) {
    if (blocks == 0)
        return cudaSuccess;
    if (blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    void *addresses[] = {&arguments...};
    if (bsv_is_recording()) {
        const cudaKernelNodeParams node = {reinterpret_cast<void *>(kernel),
                                           dim3(unsigned(blocks)),
                                           dim3(threads),
                                           unsigned(shared_bytes),
                                           addresses,
                                           nullptr};
        return bsv_record_kernel(&node);
    }
    return cudaLaunchKernel(kernel, dim3(unsigned(blocks)), dim3(threads), addresses, shared_bytes,
                            stream);
}

// Queues a kernel that needs no dynamic shared memory.
template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), int64_t blocks, int threads, cudaStream_t stream,
                   typename Identity<Parameters>::type... arguments) {
    return launch_sharing(kernel, blocks, threads, 0, stream, arguments...);
}

// Calls `launcher` with a zero of the C++ type that stands for `type`, and returns its result.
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
