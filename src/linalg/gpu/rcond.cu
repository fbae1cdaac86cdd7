// Estimates rcond = 1 / (‖A‖₁ ‖A⁻¹‖₁) of packed matrices from their factors. condition.cuh has the
// algorithm.
#include "linalg/gpu/condition.cuh"

#include "cuda/device/block.cuh"
#include "linalg/gpu/dense_factors.cuh"
#include "linalg/gpu/factor_kernels.h"
#include "linalg/gpu/warp_factors.cuh"

namespace bsv {

// With ROWS > 0, one warp serves a matrix of up to 32·ROWS rows. With ROWS = 0, a thread block of
// any size serves a matrix of any size.
template <class T, int ROWS>
__global__ void __launch_bounds__(ROWS > 0 ? WARP : MOST_BLOCK_THREADS)
    estimate_inverse(const __grid_constant__ bsv_packed packed, bsv_assumption assume,
                     const int32_t *all_places, void *vectors) {
    const Team team(1, packed.matrices.count);
    const int n = packed.matrices.rows;
    bsv_matrix_properties &properties = packed.properties[team.index];
    const T *entries = matrix_of<T>(packed.matrices, team.index).first;
    const int32_t *places = all_places ? all_places + team.index * n : nullptr;
    const Strided<T> y = {static_cast<T *>(vectors) + team.index * n, 1};
    const auto estimate = [&](const auto &factors) {
        const double norm = largest_inverse_column(team, factors, n, properties.norm1, y).norm1;
        if (threadIdx.x == 0)
            properties.rcond = 1 / (properties.norm1 * norm);
    };
    if constexpr (ROWS > 0)
        estimate(WarpFactors<T, ROWS>{n, entries, places, assume});
    else
        estimate(DenseFactors<T>{team, n, entries, places, assume});
}

} // namespace bsv

cudaError_t bsv_launch_estimate_rcond(const bsv_packed *packed, bsv_assumption assume,
                                      const int32_t *places, void *vectors, cudaStream_t stream) {
    using namespace bsv;
    const int n = packed->matrices.rows;
    return with_type(packed->matrices.type, [&](auto zero) {
        using T = decltype(zero);
        const auto kernel = n <= 2 * WARP   ? estimate_inverse<T, 2>
                            : n <= 4 * WARP ? estimate_inverse<T, 4>
                            : n <= 8 * WARP ? estimate_inverse<T, 8>
                                            : estimate_inverse<T, 0>;
        return launch(kernel, packed->matrices.count, n <= 8 * WARP ? WARP : threads_for_vector(n),
                      stream, *packed, assume, places, vectors);
    });
}
