// Compiles and launches the kernel of fused.cuh for the standard problem A v = λ v.
#include "cuda/device/compiled_type.cuh"
#include "ops/eigh/fused.cuh"

cudaError_t BSV_FOR_COMPILED_TYPE(bsv_launch_eigh_fused)(const bsv_eigh_batch *batch,
                                                         cudaStream_t stream) {
    using namespace bsv;
#if !BSV_COMPLEX && !BSV_DOUBLE
    if (batch->a.n > BSV_FUSED_MAX_SIZE)
        return launch_eigh_fused<float, false, Float32Tier<34, 16>,
                                 Float32Tier<BSV_FUSED_FLOAT32_EIGH_MAX_SIZE, 16>>(*batch, stream);
#endif
    // A Tier gives a size and, for each type, the lanes that serve an item. These lane counts are
    // the fastest measured on a Hopper GPU.
    return launch_eigh_fused<CompiledType, false, Tier<2, 1, 1, 1, 1>, Tier<4, 1, 1, 1, 1>,
                             Tier<6, 1, 1, 1, 1>, Tier<8, 1, 1, 1, 2>, Tier<12, 2, 4, 4, 4>,
                             Tier<16, 4, 4, 8, 8>, Tier<24, 8, 8, 8, 16>, Tier<32, 16, 16, 16, 32>>(
        *batch, stream);
}
