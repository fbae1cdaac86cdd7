// Solves with a packed matrix's factors as LAPACK leaves them. solve() turns a vector by row_place
// into A⁻¹ times it; solve_transposed() goes the other way with A⁻ᵀ.
#pragma once

#include "core/options.h"
#include "cuda/device/team.cuh"

namespace bsv {

// y ← M⁻¹ y for a triangular M = entry(i, j). It begins and ends with a barrier. Every worker
// divides y[j] for itself, and it is stored at the end: one barrier a column.
template <class T, class Entry>
BSV_INLINE void solve_triangle(const Team &team, int n, Strided<T> y, bool forward, bool divides,
                               Entry entry) {
    const auto solved = [&](int j) { return divides ? y[j] * reciprocal(entry(j, j)) : y[j]; };
    __syncthreads();
    for (int step = 0; step < n - 1; step++) {
        const int j = forward ? step : n - 1 - step;
        const T known = -solved(j);
        team.share(n - 1 - step, [&](int offset) {
            const int i = forward ? j + 1 + offset : offset;
            y[i] = mul_add(entry(i, j), known, y[i]);
        });
        __syncthreads();
    }
    team.share(divides ? n : 0, [&](int j) { y[j] = solved(j); });
    __syncthreads();
}

template <class T>
struct DenseFactors {
    const Team &team;
    int n;
    const T *factors;
    const int32_t *places; // NULL without pivoting
    bsv_assumption assume;

    BSV_INLINE int row_place(int i) const { return places ? places[i] : i; }
    BSV_INLINE int column_place(int j) const { return j; }

    BSV_INLINE void solve(Strided<T> y) const {
        with_lower(y, false);
        with_upper(y, false);
    }
    BSV_INLINE void solve_transposed(Strided<T> y) const {
        with_upper(y, true);
        with_lower(y, true);
    }

    BSV_INLINE T at(int i, int j, bool transposed) const {
        return transposed ? factors[int64_t(i) * n + j] : factors[int64_t(j) * n + i];
    }
    BSV_INLINE void with_lower(Strided<T> y, bool transposed) const {
        if (assume != BSV_ASSUME_UPPER)
            solve_triangle(team, n, y, !transposed, assume != BSV_ASSUME_GENERAL,
                           [&](int i, int j) { return at(i, j, transposed); });
    }
    BSV_INLINE void with_upper(Strided<T> y, bool transposed) const {
        if (assume != BSV_ASSUME_LOWER)
            solve_triangle(team, n, y, transposed, true, [&](int i, int j) {
                return assume == BSV_ASSUME_SPD ? conj(at(j, i, transposed)) : at(i, j, transposed);
            });
    }
};

} // namespace bsv
