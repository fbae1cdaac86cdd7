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

template <class T, class Factors>
static cudaError_t launch_with(const bsv_sparse_batch &batch, bool estimates, cudaStream_t stream) {
    return launch_teams(estimates ? sparse_estimate<T, Factors> : sparse_solve<T, Factors>,
                        batch.lanes, batch.threads,
                        estimates ? batch.matrices : batch.items * batch.rhs_count, stream, batch);
}

static cudaError_t launch_solving(const bsv_sparse_batch &batch, bool estimates,
                                  cudaStream_t stream) {
    return with_type(batch.type, [&](auto zero) {
        using T = decltype(zero);
        if (batch.frontal.halves > 0)
            return launch_with<T, FrontalFactors<T>>(batch, estimates, stream);
        return batch.slot ? launch_with<T, SparseFactors<T>>(batch, estimates, stream)
                          : launch_with<T, ExpandedFactors<T>>(batch, estimates, stream);
    });
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_sparse_factor(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch_teams(sparse_factor<decltype(zero)>, batch->lanes, batch->threads,
                            batch->matrices, stream, *batch);
    });
}

cudaError_t bsv_launch_sparse_estimate(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return launch_solving(*batch, true, stream);
}

cudaError_t bsv_launch_sparse_solve(const bsv_sparse_batch *batch, cudaStream_t stream) {
    return launch_solving(*batch, false, stream);
}
