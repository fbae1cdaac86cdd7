// The size of the inverse of packed matrices, from their factors.
#include "condition.cuh"

#include "block.cuh"
#include "dense_factors.cuh"

namespace bsv {

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    estimate_inverse(const __grid_constant__ bsv_packed packed, bsv_assumption assume,
                     const int32_t *places, void *vectors) {
    const Team team(1, packed.matrices.count);
    const int n = packed.matrices.rows;
    bsv_matrix_facts &facts = packed.facts[team.index];
    const DenseFactors<T> factors = {team, n, matrix_of<T>(packed.matrices, team.index).first,
                                     places ? places + team.index * n : nullptr, assume};
    const Strided<T> y = {static_cast<T *>(vectors) + team.index * n, 1};
    const double norm = largest_inverse_column(team, factors, n, facts.norm1, y).norm1;
    if (threadIdx.x == 0)
        facts.rcond = 1 / (facts.norm1 * norm);
}

} // namespace bsv

cudaError_t bsv_launch_estimate_rcond(const bsv_packed *packed, bsv_assumption assume,
                                      const int32_t *places, void *vectors, cudaStream_t stream) {
    using namespace bsv;
    const bsv_matrices &a = packed->matrices;
    return with_type(a.type, [&](auto zero) {
        return launch(estimate_inverse<decltype(zero)>, a.count, threads_for_vector(a.rows), stream,
                      *packed, assume, places, vectors);
    });
}
