// Solves with the factors of a packed matrix, which are stored as in LAPACK. A triangular system M
// x = y is solved by column-oriented substitution (Golub and Van Loan, Matrix Computations, 4th
// edition, 2013, section 3.1):
//
//     xⱼ = yⱼ / mⱼⱼ,    and then    yᵢ ← yᵢ − mᵢⱼ xⱼ for each i that is not yet solved.
//
// The whole thread block must call each function that solves.
#pragma once

#include "core/options.h"
#include "cuda/device/team.cuh"

namespace bsv {

// Computes y ← M⁻¹ y for the triangular matrix M = entry(i, j). M is lower if `forward`, and has a
// unit diagonal unless `divides`. It begins and ends with a barrier.
//
// Every worker divides y[j] for itself, and the quotients are stored only at the end, so a column
// needs just one barrier.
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

// The column-major factors of one n × n matrix. According to `assume` they are L and U, the L of
// Cholesky, or a triangular A itself.
template <class T>
struct DenseFactors {
    const Team &team;
    int n;
    const T *factors;
    const int32_t *places; // NULL without pivoting
    bsv_assumption assume;

    // Returns the position of row i after pivoting.
    BSV_INLINE int row_place(int i) const { return places ? places[i] : i; }

    // Returns the position of column j, which is j as columns are not pivoted.
    BSV_INLINE int column_place(int j) const { return j; }

    // Overwrites y with A⁻¹ b, where bᵢ is given in y[row_place(i)].
    BSV_INLINE void solve(Strided<T> y) const {
        with_lower(y, false);
        with_upper(y, false);
    }

    // Overwrites y with A⁻ᵀ y, and leaves component i of the result in y[row_place(i)].
    BSV_INLINE void solve_transposed(Strided<T> y) const {
        with_upper(y, true);
        with_lower(y, true);
    }

    // Returns entry (i, j) of the stored factors, or of their transpose.
    BSV_INLINE T at(int i, int j, bool transposed) const {
        return transposed ? factors[int64_t(i) * n + j] : factors[int64_t(j) * n + i];
    }

    // Solves with the lower factor or its transpose, if there is such a factor.
    BSV_INLINE void with_lower(Strided<T> y, bool transposed) const {
        if (assume != BSV_ASSUME_UPPER)
            solve_triangle(team, n, y, !transposed, assume != BSV_ASSUME_GENERAL,
                           [&](int i, int j) { return at(i, j, transposed); });
    }

    // Solves with the upper factor or its transpose, if there is such a factor. For Cholesky it is
    // Lᴴ.
    BSV_INLINE void with_upper(Strided<T> y, bool transposed) const {
        if (assume != BSV_ASSUME_LOWER)
            solve_triangle(team, n, y, transposed, true, [&](int i, int j) {
                return assume == BSV_ASSUME_SPD ? conj(at(j, i, transposed)) : at(i, j, transposed);
            });
    }
};

} // namespace bsv
