/* When a first try leaves an item to the retry, which solves it again in double precision by
 * methods that no scaling of rows or columns disturbs. A small residual does not settle that, as it
 * measures every error against the largest entry. Plain C, shared with the kernels.
 *
 * Sizes are compared by their exponents, so the limits on them are numbers of bits. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/random.h"

/* ---- Eigenvalues and singular values. A first try gets each to about eps times the largest. That
 * is too little if a value is small, and the item is graded, so that its entries determine that
 * value better. Either limit alone keeps the error below 1% in single precision, and 1e-6 in
 * double, for D·M·D with cond(M) ≤ 100. */

/* As a share of the largest value. */
BSV_ANYWHERE double bsv_small_value(bool is_double) {
    return is_double ? 0x1p-27 : 0x1p-12;
}

/* An item is graded if a row or column that is not zero is this far below the largest entry.
 *
 * The size of row i of a Hermitian matrix is the larger of |aᵢᵢ| and maxⱼ |aᵢⱼ|² / max |A|. That is
 * about dᵢ² for D·M·D, and is not misled by a diagonal entry that is small by chance. */
BSV_ANYWHERE int bsv_graded_bits(bool is_double) {
    return is_double ? 20 : 6;
}

/* aᵢⱼ may differ from its mirror by this many times the tolerance, as a share of √(sizeᵢ·sizeⱼ). */
enum { BSV_LOCAL_ASYMMETRY_BITS = 4 };

/* ---- Linear systems. */

/* A first try's rcond must be so many times the limit, as it is rounded and may be an estimate. The
 * B of a generalized problem needs more, as its largest values lose as many digits as it has. */
enum { BSV_RCOND_MARGIN = 4, BSV_B_RCOND_MARGIN = 512 };

/* A B below this rcond costs the small values their digits, as a graded A does. */
BSV_ANYWHERE double bsv_harmless_b_rcond(bool is_double, int n) {
    return 1.0 / (double)(1 << bsv_graded_bits(is_double)) / n;
}

/* Rows or columns that differ this much are uneven. Scaling each to a largest entry of 1 may then
 * choose poor pivots, which shows in the componentwise error: the largest |b − A x|ᵢ / (|A| |x| +
 * |b|)ᵢ. No scaling changes that error (Oettli and Prager, 1964). With no-check it is not computed,
 * and rows that differ by the second number are left to the retry. */
enum { BSV_UNEVEN_BITS = 5, BSV_UNCHECKED_UNEVEN_BITS = 12 };

/* The largest componentwise error of a dense LU that chose its pivots well, in eps. */
BSV_ANYWHERE double bsv_componentwise_epsilons(int n) {
    return 8 + n / 4.0;
}

/* The same for a sparse first try, which has been refined. */
enum { BSV_SPARSE_EPSILONS = 300 };

/* The key of the random vector that starts a condition estimate. It comes from the matrix's norm,
 * so that there is no fixed vector for a null vector to be orthogonal to. */
BSV_ANYWHERE uint64_t bsv_estimate_key(double norm) {
    uint64_t key = 0;
    memcpy(&key, &norm, sizeof key);
    return key;
}

/* ---- Least squares. `condition` is the largest singular value over the least one that is kept. */

/* Above this condition, or with a value dropped, uneven rows or columns may be the cause. */
BSV_ANYWHERE double bsv_harmless_fit_condition(bool is_double) {
    return is_double ? 0x1p12 : 0x1p7;
}

/* As a share of the largest, once the rows and columns are evened out. */
#define BSV_CLEAR_SINGULAR_VALUE 0x1p-20

/* Whether single precision may leave x with an error of 1%. The bound is eps·κ·(1 + κ·ρ), where ρ
 * is the `misfit_share` ‖b − A x‖ / (‖A‖ ‖x‖) (Wedin, 1973). */
BSV_ANYWHERE bool bsv_single_fit_needs_retry(double condition, double misfit_share) {
    return !(0x1p-23 * condition * (1 + condition * misfit_share) <= 0x1p-7);
}

/* That share. An x far below ‖b‖ / ‖A‖ is zero to rounding, and has no digits to lose. */
enum { BSV_MOST_MISFIT_SHARE = 128 };
BSV_ANYWHERE double bsv_misfit_share(double misfit, double norm, double size) {
    return misfit == 0 ? 0 : misfit / (norm * size + misfit / BSV_MOST_MISFIT_SHARE);
}
