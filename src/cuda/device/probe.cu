#include "cuda/device/probe.h"

#include <cuda_runtime.h>

namespace bsv {
__global__ void probe() {}
} // namespace bsv

cudaError_t bsv_probe_kernels(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, bsv::probe);
}
