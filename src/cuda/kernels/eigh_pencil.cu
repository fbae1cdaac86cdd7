// A file of its own, so that the two halves of the largest kernel compile side by side.
#include "eigh_fused.cuh"

cudaError_t bsv_launch_pencil_fused(const bsv_eigh_batch *batch, cudaStream_t stream) {
    return bsv::launch_eigh_fused<true>(*batch, stream);
}
