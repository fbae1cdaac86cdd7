// The launchers of sparse_solving.cuh for the factors of the methods `lu`, `frontal` and `dense`,
// the factorization of `lu`, and the test of positive definite factors.
#include "base/size.h"
#include "linalg/gpu/dense_factors.cuh"
#include "linalg/gpu/frontal_factors.cuh"
#include "linalg/gpu/sparse_determinant.cuh"
#include "linalg/gpu/sparse_factors.cuh"
#include "linalg/gpu/sparse_solving.cuh"

namespace bsv {

template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    sparse_factor(const __grid_constant__ bsv_sparse_batch batch) {
    const Team team(batch.lanes, batch.matrices);
    const Strided<T> f = team.part<T>(batch.factors, batch.slots, team.index);
    follow<true>(team, batch.steps[BSV_FACTOR], f, f);
}

template <class T>
struct ExpandedFactors : DenseFactors<T> {
    BSV_INLINE ExpandedFactors(const bsv_sparse_batch &batch, const Team &team, int64_t matrix)
        : DenseFactors<T>{team, batch.rows,
                          static_cast<const T *>(batch.factors) + matrix * batch.slots,
                          batch.row_place + matrix * batch.rows, BSV_ASSUME_GENERAL} {}
};

template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    judge_pivots(const __grid_constant__ bsv_sparse_batch batch) {
    const Team team(1, batch.matrices);
    const Determinant found = determinant_of(team, Matrix<T>(batch, team, team.index, team.index),
                                             FrontalFactors<T>(batch, team, team.index));
    if (team.worker != 0)
        return;
    batch.log_determinants[team.index] = found.logarithm;
    int &status = batch.properties[team.index].status;
    if (status == BSV_OK && !(found.half_turns == 0 && isfinite(found.logarithm)))
        status = BSV_INACCURATE;
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_sparse_factor(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch_teams(sparse_factor<decltype(zero)>, batch->lanes, batch->threads,
                            batch->matrices, stream, *batch);
    });
}

cudaError_t bsv_launch_judge_pivots(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch(judge_pivots<decltype(zero)>, batch->matrices, batch->threads, stream,
                      *batch);
    });
}

cudaError_t bsv_launch_sparse_solve(const bsv_sparse_batch *batch, bool estimates, bool solves,
                                    cudaStream_t stream) {
    const int64_t estimating = estimates ? bsv_ceil_div(batch->matrices, batch->lanes) : 0;
    const int64_t solving =
        solves ? bsv_ceil_div(batch->items * batch->rhs_count, batch->lanes) : 0;
    return with_type(batch->type, [&](auto zero) {
        using T = decltype(zero);
        auto kernel =
            batch->slot ? sparse_solve<T, SparseFactors<T>> : sparse_solve<T, ExpandedFactors<T>>;
        if (batch->frontal.halves > 0)
            kernel = sparse_solve<T, FrontalFactors<T>>;
        return launch(kernel, estimating + solving, batch->threads, stream, *batch, estimating,
                      solving > 0);
    });
}
