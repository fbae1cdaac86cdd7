// The QR iteration with Wilkinson's shift σ, for a real symmetric tridiagonal matrix T (Wilkinson,
// Linear Algebra Appl. 1, 1968; Golub and Van Loan, Matrix Computations, 4th edition, 2013, section
// 8.3). Each iteration computes
//
//     T − σ I = Q R,    T ← R Q + σ I,    Z ← Z Q,
//
// until T is diagonal and the columns of Z are its eigenvectors. Every lane of a group repeats the
// scalar recurrence and rotates its own rows of Z, so an iteration needs no communication.
#pragma once

#include "linalg/gpu/householder.cuh"

namespace bsv {

constexpr int MAX_ITERATIONS_PER_VALUE = 30;

// One lane's rows of Z.
template <class L>
using RealRows = typename L::Real[L::rows][L::size];

// Returns the eigenvalue of the trailing 2 × 2 submatrix that is nearer to its last diagonal entry.
// `above` and `bottom` are its rows.
template <class L>
BSV_INLINE typename L::Real wilkinson_shift(Band<L> above, Band<L> bottom) {
    using Real = typename L::Real;
    const Real half_gap = Real(0.5) * (above.d - bottom.d), e2 = above.e * above.e;
    const Real radius2 = fma(half_gap, half_gap, e2);
    const Real denominator = fma(copysign(radius2, half_gap), inverse_sqrt(radius2), half_gap);
    return fma(-e2, inverse(denominator), bottom.d);
}

// Does one iteration on rows 0 to `last`. It reads T from `from` and writes the new T to `to`.
//
// The shift is subtracted explicitly. Unlike the bulge of an implicit shift, it survives a zero
// off-diagonal entry, so a matrix that has split needs no search for its parts. One unrolled loop
// with an early exit serves every length, because a copy for each length overflows the instruction
// cache.
template <class L, bool VECTORS>
BSV_INLINE void qr_iteration(const Band<L> *from, Band<L> *to, int last, typename L::Real shift,
                             RealRows<L> &z) {
    using Real = typename L::Real;
    const bool writes = L::lane() == 0;
    Real pivot = from[0].d - shift, gamma = pivot, e = from[0].e, c = 1, s = 0, finished_d = 0;
#pragma unroll
    for (int i = 0; i < L::size - 1; i++) {
        if (i >= last)
            break;
        const Band<L> next = from[i + 1];
        pivot += copysign(Limits<Real>::negligible, pivot); // keeps r² normal
        const Real r2 = fma(pivot, pivot, e * e), inverse_r = inverse_sqrt(r2);
        if (i > 0 && writes)
            to[i - 1] = {finished_d, s * (r2 * inverse_r)};
        const Real rotated_e = c * e;
        c = pivot * inverse_r;
        s = e * inverse_r;
        pivot = fma(c, next.d - shift, -(s * rotated_e));
        finished_d = gamma + fma(-c, pivot, next.d);
        gamma = c * pivot;
        e = next.e;
        if constexpr (VECTORS) {
#pragma unroll
            for (int r = 0; r < L::rows; r++) {
                const Real left = z[r][i], right = z[r][i + 1];
                z[r][i] = fma(c, left, s * right);
                z[r][i + 1] = fma(c, right, -(s * left));
            }
        }
    }
    if (writes) {
        to[last - 1] = {finished_d, s * pivot};
        to[last] = {fma(c, pivot, shift), 0};
    }
}

// Whether the entry that couples two neighbouring rows is negligible. NaN counts as negligible, so
// that a non-finite item costs its warp no iterations.
template <class L>
BSV_INLINE bool has_split(Band<L> above, Band<L> bottom) {
    using Real = typename L::Real;
    return !(fabs(above.e) > fma(Limits<Real>::epsilon / 2, fabs(above.d) + fabs(bottom.d),
                                 1024 * Limits<Real>::negligible));
}

// Writes the unsorted eigenvalues of the matrix in bands[0] to `values`, and with VECTORS this
// lane's rows of Z to `z`. Iterations alternate between the two bands, so no lane overwrites what
// another still reads. Returns false if the iteration did not converge. The whole warp must call
// it.
template <class L, bool VECTORS>
BSV_INLINE bool diagonalize(int n, Band<L> (&bands)[2][L::size], typename L::Real *values,
                            RealRows<L> &z) {
    if constexpr (VECTORS) {
#pragma unroll
        for (int r = 0; r < L::rows; r++)
#pragma unroll
            for (int j = 0; j < L::size; j++)
                z[r][j] = L::row(r) == j ? 1 : 0;
    }
    int last = n - 1;
#pragma unroll 1
    for (int iterate = 0; iterate < MAX_ITERATIONS_PER_VALUE * n; iterate++) {
        const Band<L> *from = bands[iterate % 2];
        Band<L> bottom = from[max(last, 0)], above = bottom;
#pragma unroll 1
        for (; last >= 0; last--, bottom = above) {
            above = from[max(last - 1, 0)];
            if (last > 0 && !has_split(above, bottom))
                break;
            if (L::lane() == 0)
                values[last] = bottom.d;
        }
        if (!__any_sync(ALL_LANES, last > 0))
            break;
        if (last > 0)
            qr_iteration<L, VECTORS>(from, bands[1 - iterate % 2], last,
                                     wilkinson_shift(above, bottom), z);
        group_sync<L::lanes>();
    }
    group_sync<L::lanes>();
    return last < 0;
}

} // namespace bsv
