// Gives the factors of frontal.h the interface of SparseFactors. The Team must have one lane.
#pragma once

#include "linalg/gpu/frontal_solve.cuh"
#include "linalg/gpu/sparse_system.cuh"

namespace bsv {

template <class T>
struct FrontalFactors : SharedPlaces {
    const Team &team;
    int64_t matrix;

    BSV_INLINE FrontalFactors(const bsv_sparse_batch &batch, const Team &team, int64_t matrix)
        : SharedPlaces(batch, team, matrix), team(team), matrix(matrix) {}
    BSV_INLINE bool is_hermitian() const { return batch.frontal.halves == 1; }

    BSV_INLINE void solve(Strided<T> y) const {
        solve_by_fronts(batch.frontal, matrix, batch.rows, false, y.first);
    }
    // For a Hermitian matrix it gives the conjugate, which serves condition.cuh as well.
    BSV_INLINE void solve_transposed(Strided<T> y) const {
        if (Scalar<T>::is_complex && is_hermitian())
            team.share(batch.rows, [&](int i) { y[i] = conj(y[i]); });
        solve_by_fronts(batch.frontal, matrix, batch.rows, true, y.first);
    }

    template <class Visit>
    BSV_INLINE void share_inverse_pivots(Visit visit) const {
        for (int index = team.worker / WARP; index < batch.frontal.tree.front_count;
             index += team.workers / WARP) {
            const Front<T> front(batch.frontal, matrix, index);
            for (int k = team.worker % WARP; k < front.pivots; k += WARP) {
                const T inverse = front.column(0, k)[k];
                visit(is_hermitian() ? make<T>(real(inverse)) : inverse);
            }
        }
    }
};

} // namespace bsv
