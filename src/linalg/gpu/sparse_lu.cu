// The launchers of sparse_solving.cuh for the factors of the methods `lu`, `frontal` and `dense`,
// and the factorization of `lu`.
#include "linalg/gpu/dense_factors.cuh"
#include "linalg/gpu/frontal_solve.cuh"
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

// The Team must have one lane.
template <class T>
struct FrontalFactors : SharedPlaces {
    int64_t matrix;

    BSV_INLINE FrontalFactors(const bsv_sparse_batch &batch, const Team &team, int64_t matrix)
        : SharedPlaces(batch, team, matrix), matrix(matrix) {}
    BSV_INLINE void solve(Strided<T> y) const {
        solve_by_fronts(batch.frontal, matrix, batch.rows, false, y.first);
    }
    BSV_INLINE void solve_transposed(Strided<T> y) const {
        solve_by_fronts(batch.frontal, matrix, batch.rows, true, y.first);
    }
};

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_sparse_factor(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch_teams(sparse_factor<decltype(zero)>, batch->lanes, batch->threads,
                            batch->matrices, stream, *batch);
    });
}

cudaError_t bsv_launch_sparse_solve(const bsv_sparse_batch *batch, bool estimates, bool solves,
                                    cudaStream_t stream) {
    const auto blocks_for = [&](int64_t count) {
        return (count + batch->lanes - 1) / batch->lanes;
    };
    const int64_t estimating = estimates ? blocks_for(batch->matrices) : 0;
    const int64_t solving = solves ? blocks_for(batch->items * batch->rhs_count) : 0;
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
