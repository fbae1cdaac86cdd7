/* The limits at which a first try leaves an item to the retry. The retry solves the item again in
 * double precision, by methods that no scaling of the rows or columns disturbs. A small residual
 * does not show that an item can do without the retry, because it measures every error against the
 * largest entry.
 *
 * Sizes are compared by their exponents, so the limits on their ratios are numbers of bits. This
 * file is plain C, so that the kernels can include it. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/random.h"

/* ---- Eigenvalues and singular values.
 *
 * A first try finds each value with an error of about eps times the largest value. The entries of a
 * graded matrix determine its small values better than that (Demmel and Veselić, "Jacobi's method
 * is more accurate than QR", SIAM J. Matrix Anal. Appl., 1992). So an item needs the retry if it
 * has a small value and is also graded. If only one of those holds, the relative error is below 1%
 * in single precision and 1e-6 in double, for D·M·D with a diagonal D and cond(M) ≤ 100. */

/* Returns the fraction of the largest value below which a value counts as small. */
BSV_ANYWHERE double bsv_small_value(bool is_double) {
    return is_double ? 0x1p-27 : 0x1p-12;
}

/* Returns the limit for grading: an item is graded if a nonzero row or column is this many bits
 * smaller than the largest entry.
 *
 * The size of row i of a Hermitian matrix is the larger of |aᵢᵢ| and maxⱼ |aᵢⱼ|² / max |A|. That is
 * about dᵢ² for D·M·D, and is not misled by a diagonal entry that is small by chance. */
BSV_ANYWHERE int bsv_graded_bits(bool is_double) {
    return is_double ? 20 : 6;
}

/* The range of an item that is solved again on the GPU: the least size of its largest entry, and
 * relative to that, of a pivot and of a row as defined above. */
#define BSV_LEAST_GRADED_ENTRY 0x1p-600
#define BSV_LEAST_GRADED_SIZE 0x1p-360

/* In a Hermitian matrix, |aᵢⱼ − conj(aⱼᵢ)| may be up to 2^bits · tolerance · √(sizeᵢ·sizeⱼ), where
 * the tolerance is bsv_hermitian_tolerance and the sizes are those of rows i and j. */
enum { BSV_LOCAL_ASYMMETRY_BITS = 4 };

/* ---- Linear systems. */

/* The rcond from a first try is rounded and may be an estimate, so it must be BSV_RCOND_MARGIN
 * times its limit. The B of a generalized eigenproblem needs the wider BSV_B_RCOND_MARGIN, because
 * the largest eigenvalues lose as many digits as the condition number of B has. */
enum { BSV_RCOND_MARGIN = 4, BSV_B_RCOND_MARGIN = 512 };

/* Returns the rcond below which an n×n B costs the small eigenvalues their digits, as a graded A
 * does. */
BSV_ANYWHERE double bsv_harmless_b_rcond(bool is_double, int n) {
    return 1.0 / (double)(1 << bsv_graded_bits(is_double)) / n;
}

/* Rows or columns are uneven if their sizes differ by BSV_UNEVEN_BITS. Scaling each to a largest
 * entry of 1 may then lead to poor pivots, which shows in the componentwise error
 *
 *     maxᵢ |b − A x|ᵢ / (|A| |x| + |b|)ᵢ.
 *
 * No scaling changes that error (Oettli and Prager, Numerische Mathematik, 1964). With --no-check
 * it is not computed, and an item whose rows differ by BSV_UNCHECKED_UNEVEN_BITS is left to the
 * retry. */
enum { BSV_UNEVEN_BITS = 5, BSV_UNCHECKED_UNEVEN_BITS = 12 };

/* Below this rcond, the retry tries other scalings for an uneven matrix. Another scaling is
 * accepted only if it raises rcond by the factor BSV_LEAST_SCALING_GAIN, so that the choice of
 * scaling does not decide the status of a matrix that is near the limit in any units. */
#define BSV_GOOD_RCOND 0x1p-10
enum { BSV_LEAST_SCALING_GAIN = 64 };

/* The LU factors of an equilibrated n×n matrix have grown if an entry is above n times this. */
enum { BSV_MOST_GROWTH_PER_ROW = 8 };

/* Returns the largest componentwise error, in units of eps, that is expected of a dense LU of size
 * n with good pivots. */
BSV_ANYWHERE double bsv_componentwise_epsilons(int n) {
    return 8 + n / 4.0;
}

/* The largest componentwise error, in units of eps, of a sparse first try after its refinement. */
enum { BSV_SPARSE_EPSILONS = 300 };

/* Returns the key of the random vector that starts a condition estimate. The key comes from the
 * matrix's `norm`, so that there is no fixed vector to which a null vector could be orthogonal. */
BSV_ANYWHERE uint64_t bsv_estimate_key(double norm) {
    uint64_t key = 0;
    memcpy(&key, &norm, sizeof key);
    return key;
}

/* ---- Least squares.
 *
 * The condition κ of a fit is its largest singular value divided by the smallest that is kept. */

/* Returns the condition above which a fit may be ill-conditioned only because its rows or columns
 * are uneven. Uneven rows or columns may also be the reason why a singular value was dropped. */
BSV_ANYWHERE double bsv_harmless_fit_condition(bool is_double) {
    return is_double ? 0x1p12 : 0x1p7;
}

/* Rows and columns that are not uneven may still take a singular value below the cut-off. With the
 * diagonal R and C that equilibrate A, a dropped σₖ uₖ vₖᴴ becomes σₖ ‖R uₖ‖ ‖C vₖ‖, and ‖R A C‖₂
 * is at least σ₁ / (‖R⁻¹u₁‖ ‖C⁻¹v₁‖). A fit needs the retry if their ratio is this many times the
 * cut-off. */
enum { BSV_DROPPED_VALUE_MARGIN = 2 };

/* A singular value of the equilibrated matrix is clearly more than magnified noise if it is above
 * this fraction of the largest. */
#define BSV_CLEAR_SINGULAR_VALUE 0x1p-20

/* Returns whether single precision may leave x with an error of 1%. The error bound is
 *
 *     eps·κ·(1 + κ·ρ),   with ρ = ‖b − A x‖ / (‖A‖ ‖x‖),
 *
 * where κ is `condition` and ρ is `misfit_share` (Wedin, "Perturbation theory for pseudo-inverses",
 * BIT, 1973). */
BSV_ANYWHERE bool bsv_single_fit_needs_retry(double condition, double misfit_share) {
    return !(0x1p-23 * condition * (1 + condition * misfit_share) <= 0x1p-7);
}

/* The cap on ρ. An x far below ‖b‖ / ‖A‖ is zero to within rounding, and has no digits to lose. */
enum { BSV_MOST_MISFIT_SHARE = 128 };

/* Returns ρ from `misfit` = ‖b − A x‖, `norm` = ‖A‖ and `size` = ‖x‖. As x shrinks, the result
 * approaches BSV_MOST_MISFIT_SHARE and not infinity. */
BSV_ANYWHERE double bsv_misfit_share(double misfit, double norm, double size) {
    return misfit == 0 ? 0 : misfit / (norm * size + misfit / BSV_MOST_MISFIT_SHARE);
}
