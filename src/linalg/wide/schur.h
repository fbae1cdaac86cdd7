/* The complex Schur form of a general matrix, by LAPACK's ?gees after balancing:
 *
 *     A = R T Lᴴ,   R = D Z,   L = D⁻¹ Z,
 *
 * where T is upper triangular, Z is unitary, and the balancing D permutes and scales. A real matrix
 * is reduced in real arithmetic, so that its real eigenvalues are exactly real. Then f(A) is
 * R f(T) Lᴴ. All matrices here are n×n, packed and column-major. */
#pragma once

#include <complex.h>

#include "linalg/wide/function.h"

typedef struct {
    int64_t n;
    bool is_real;
    double complex *a; /* the caller fills it */
    double complex *t, *z, *right, *left;
    double complex *error; /* Lᴴ A R − T, plus random numbers of the size of `rounding` */
    double *rounding;      /* eps |L|ᵀ |A| |R|, which computing that difference may hide */
    double complex *spare[2];
    bool *is_on_cut; /* for each eigenvalue, after bsv_schur_find_cut */
    char balancing;  /* as ?gebal takes it */
    int first, last;
    double *scales, *real_work;
    double complex *work;
} bsv_schur;

bsv_schur bsv_schur_lay_out(int64_t n, bsv_arena *arena);

/* Finds T and Z. `balancing` is 'B' to permute and scale, 'P' to permute, or 'N'. Returns whether
 * the iteration converged. */
bool bsv_schur_factor(bsv_schur *schur, char balancing);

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
 * computation may have moved off that axis. Returns whether there is any. */
bool bsv_schur_find_cut(const bsv_schur *schur, int64_t count);

/* Replaces T by f(T), and `error` by its effect on f(T), if the item has checks. It may use the
 * spare matrices. The outcome's `residual` is what `residual_of` is to allow for. */
typedef bsv_function_outcome bsv_triangular_function(const bsv_schur *schur,
                                                     const bsv_function_item *item);

/* Returns the residual of the item's X, less a misfit of the norm `allowance`. It has the scratch.
 */
typedef double bsv_function_check(const bsv_function_item *item, double allowance);

/* Sets the item's X. If the residual is too large, it starts again without the scaling, which can
 * magnify errors. */
bsv_function_outcome bsv_schur_function(const bsv_function_item *item,
                                        bsv_triangular_function *function,
                                        bsv_function_check *residual_of);

/* Returns the bytes of scratch that this takes. */
int64_t bsv_schur_bytes(int64_t n);
