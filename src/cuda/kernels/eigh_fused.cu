#include "eigh_fused.cuh"

cudaError_t bsv_launch_eigh_fused(const bsv_eigh_batch *batch, cudaStream_t stream) {
    return bsv::launch_eigh_fused<false>(*batch, stream);
}
