// Compiles and launches the kernel of fused.cuh for A v = λ B v.
#include "cuda/device/compiled_type.cuh"
#include "ops/eigh/fused.cuh"

cudaError_t BSV_FOR_COMPILED_TYPE(bsv_launch_pencil_fused)(const bsv_eigh_batch *batch,
                                                           cudaStream_t stream) {
    using namespace bsv;
    // The factor of B takes shared memory too. So an item gets more lanes than without a B, which
    // keeps enough warps on a multiprocessor.
    return launch_eigh_fused<CompiledType, true, Tier<2, 1, 1, 1, 1>, Tier<4, 1, 1, 1, 1>,
                             Tier<6, 1, 2, 2, 2>, Tier<8, 2, 2, 4, 4>, Tier<12, 4, 4, 8, 4>,
                             Tier<16, 4, 8, 16, 16>, Tier<24, 8, 16, 16, 32>,
                             Tier<32, 16, 32, 32, 32>>(*batch, stream);
}
