// A file of its own, so that the two halves of the largest kernel compile side by side.
#include "ops/eigh/fused.cuh"

cudaError_t bsv_launch_pencil_fused(const bsv_eigh_batch *batch, cudaStream_t stream) {
    using namespace bsv;
    // L takes shared memory too, so more lanes than without it keep enough warps on a
    // multiprocessor.
    return launch_eigh_fused<true, Tier<2, 1, 1, 1, 1>, Tier<4, 1, 1, 1, 1>, Tier<6, 1, 2, 2, 2>,
                             Tier<8, 2, 2, 4, 4>, Tier<12, 4, 4, 8, 4>, Tier<16, 4, 8, 16, 16>,
                             Tier<24, 8, 16, 16, 32>, Tier<32, 16, 32, 32, 32>>(*batch, stream);
}
