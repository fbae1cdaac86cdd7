/* The error of a computed Schur form A = R T Lᴴ, and what it leaves unknown about the eigenvalues.
 * These functions use the spare matrices. */
#pragma once

#include "linalg/cpu/dense.h"
#include "linalg/wide/function.h"
#include "linalg/wide/schur.h"

/* Whether the balancing can magnify the rounding of Z to a size that matters. */
bool bsv_schur_has_spread_scales(const bsv_schur *schur);

/* Sets `rounding` to eps |left| |middle| |right|, which bounds the rounding of such a product. The
 * outer factors are transposed as `op_left` and `op_right` say. */
void bsv_schur_bound_rounding(const bsv_schur *schur, CBLAS_TRANSPOSE op_left,
                              const double complex *left, const double complex *middle,
                              CBLAS_TRANSPOSE op_right, const double complex *right);

/* Finds R and L from Z, and the `error` and `rounding`. */
void bsv_schur_measure(const bsv_schur *schur);

/* Returns how far entry (i, j) of T may be off, by that error and by the item's uncertainty. */
double bsv_schur_noise(const bsv_schur *schur, const bsv_function_item *item, int64_t i, int64_t j);

/* Whether `factor` times the item's uncertainty can make eigenvalue i zero. A defective or
 * ill-conditioned eigenvalue moves by far more than the entries do. So this asks whether 0, and a
 * point on the way there, are eigenvalues of a matrix near A (Trefethen and Embree, Spectra and
 * Pseudospectra, 2005). With an `i` of −1 it asks only about 0. */
bool bsv_schur_may_be_zero(const bsv_schur *schur, const bsv_function_item *item, int64_t i,
                           double factor);

/* Marks those of the first `count` eigenvalues that are negative, or that the rounding of this
 * computation may have moved off that axis. Returns whether there is any. Where the error is too
 * large for rounding to explain it, the side is unknown, and `error` gains the effect of that. */
bool bsv_schur_find_cut(const bsv_schur *schur, int64_t count);

/* Whether eigenvalue i has far fewer digits than the rounding of A's entries would leave it. */
bool bsv_schur_is_beyond_rounding(const bsv_schur *schur, int64_t i);

/* Whether small eigenvalues are so far off that the error of f(T) cannot be estimated. */
bool bsv_schur_has_lost_values(const bsv_schur *schur, const bsv_function_item *item);
