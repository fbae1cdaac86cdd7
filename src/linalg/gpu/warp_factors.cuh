// The solves of dense_factors.cuh, for a thread block of one warp and at most 32·ROWS unknowns.
// Each lane holds every 32nd unknown in a register, so a step needs no barrier, and the factors are
// read by whole columns.
#pragma once

#include "core/options.h"
#include "cuda/device/team.cuh"

namespace bsv {

// One triangle M of the column-major factors of an n × n matrix.
template <class T>
struct WarpTriangle {
    const T *factors;
    int n;
    bool divides;       // false if M has a unit diagonal
    bool is_conjugated; // M is the conjugate of the stored triangle

    // Returns the stored entry (i, j). Indices beyond the matrix are clamped, so that the loads
    // need no branches and can overlap.
    BSV_INLINE T load(int i, int j) const {
        return factors[min(max(j, 0), n - 1) * n + min(i, n - 1)];
    }

    // Turns a loaded entry into an entry of M.
    BSV_INLINE T as_used(T loaded) const { return is_conjugated ? conj(loaded) : loaded; }
};

// Solves for the 32 unknowns that the warp's lanes have in y[held]. In a solve with M, each unknown
// times its column is subtracted from the later equations. In a solve with Mᵀ, that column is the
// unknown's own equation, which the warp sums.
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

// Overwrites `vector` with M⁻¹ times it, or with M⁻ᵀ times it if TRANSPOSED. LOWER tells which
// triangle M is.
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

// The factors of one matrix. The members and functions mean what they do in DenseFactors, but a
// vector y must have a stride of 1.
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
