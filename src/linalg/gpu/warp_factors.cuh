// DenseFactors for a block of one warp, and at most 32·ROWS unknowns. A lane holds every 32nd
// unknown in a register, so a step needs no barrier, and the factors are read by whole columns.
#pragma once

#include "core/options.h"
#include "cuda/device/team.cuh"

namespace bsv {

template <class T>
struct WarpTriangle {
    const T *factors;
    int n;
    bool divides; // its diagonal is not a unit one
    bool is_conjugated;

    // Any place may be asked for, so that the loads need no branches and can overlap.
    BSV_INLINE T load(int i, int j) const {
        return factors[min(max(j, 0), n - 1) * n + min(i, n - 1)];
    }
    BSV_INLINE T as_used(T loaded) const { return is_conjugated ? conj(loaded) : loaded; }
};

// Finds the 32 unknowns that are in y[held]. With M, each is taken out of the later equations by
// its column. With Mᵀ that column is its own equation.
template <bool LOWER, bool TRANSPOSED, int ROWS, class T>
BSV_INLINE void find_unknowns(const WarpTriangle<T> &m, int held, T (&y)[ROWS]) {
    constexpr int AHEAD = ROWS * sizeof(T) <= 16 ? 8 : ROWS * sizeof(T) <= 32 ? 4 : 2;
    const int lane = int(threadIdx.x), first = held * WARP, own = first + lane;
    const int count = min(WARP, m.n - first);
    const auto lane_of = [&](int step) { return LOWER != TRANSPOSED ? step : count - 1 - step; };
    const auto is_reached = [&](int r) { return LOWER ? r >= held : r <= held; };
    const T inverse_pivot =
        m.divides && own < m.n ? reciprocal(m.as_used(m.load(own, own))) : make<T>(1);
#pragma unroll 1
    for (int start = 0; start < count; start += AHEAD) {
        T columns[AHEAD][ROWS];
#pragma unroll
        for (int k = 0; k < AHEAD; k++)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (is_reached(r))
                    columns[k][r] = m.load(r * WARP + lane, first + lane_of(start + k));
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            const int source = lane_of(start + k), j = first + source;
            const auto entry = [&](int r) {
                const int i = r * WARP + lane;
                const bool is_inside = (start + k < count) & (LOWER ? (i > j) & (i < m.n) : i < j);
                return is_inside ? -m.as_used(columns[k][r]) : make<T>(0);
            };
            if constexpr (TRANSPOSED) {
                T sum = make<T>(0);
#pragma unroll
                for (int r = 0; r < ROWS; r++)
                    sum = is_reached(r) ? mul_add(entry(r), y[r], sum) : sum;
                sum = group_reduce<WARP>(sum, Sum());
                y[held] = lane == source ? (y[held] + sum) * inverse_pivot : y[held];
            } else {
                y[held] = lane == source ? y[held] * inverse_pivot : y[held];
                const T known = group_broadcast<WARP>(y[held], source);
#pragma unroll
                for (int r = 0; r < ROWS; r++)
                    y[r] = is_reached(r) ? mul_add(entry(r), known, y[r]) : y[r];
            }
        }
    }
}

// vector ← M⁻¹ vector or M⁻ᵀ vector, for one triangle M of the factors.
template <bool LOWER, bool TRANSPOSED, int ROWS, class T>
__device__ __noinline__ void warp_solve_triangle(WarpTriangle<T> m, T *vector) {
    const int lane = int(threadIdx.x);
    T y[ROWS];
    __syncwarp();
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        y[r] = r * WARP + lane < m.n ? vector[r * WARP + lane] : make<T>(0);
#pragma unroll
    for (int step = 0; step < ROWS; step++)
        find_unknowns<LOWER, TRANSPOSED>(m, LOWER != TRANSPOSED ? step : ROWS - 1 - step, y);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (r * WARP + lane < m.n)
            vector[r * WARP + lane] = y[r];
    __syncwarp();
}

template <class T, int ROWS>
struct WarpFactors {
    int n;
    const T *factors;
    const int32_t *places; // NULL without pivoting
    bsv_assumption assume;

    BSV_INLINE int row_place(int i) const { return places ? places[i] : i; }

    BSV_INLINE void solve(Strided<T> y) const {
        with_lower<false>(y);
        with_upper<false>(y);
    }
    BSV_INLINE void solve_transposed(Strided<T> y) const {
        with_upper<true>(y);
        with_lower<true>(y);
    }

    template <bool TRANSPOSED>
    BSV_INLINE void with_lower(Strided<T> y) const {
        if (assume != BSV_ASSUME_UPPER)
            warp_solve_triangle<true, TRANSPOSED, ROWS, T>(
                {factors, n, assume != BSV_ASSUME_GENERAL, false}, y.first);
    }
    template <bool TRANSPOSED>
    BSV_INLINE void with_upper(Strided<T> y) const {
        if (assume == BSV_ASSUME_SPD)
            warp_solve_triangle<true, !TRANSPOSED, ROWS, T>({factors, n, true, true}, y.first);
        else if (assume != BSV_ASSUME_LOWER)
            warp_solve_triangle<false, TRANSPOSED, ROWS, T>({factors, n, true, false}, y.first);
    }
};

} // namespace bsv
