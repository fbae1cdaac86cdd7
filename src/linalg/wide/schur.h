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
    double complex *error; /* Lᴴ A R − T, after bsv_schur_measure */
    double complex *spare[2];
    char balancing; /* as ?gebal takes it */
    int first, last;
    double *scales, *real_work;
    double complex *work;
} bsv_schur;

bsv_schur bsv_schur_lay_out(int64_t n, bsv_arena *arena);

/* Finds T and Z. `balancing` is 'B' to permute and scale, 'P' to permute, or 'N'. Returns whether
 * the iteration converged. */
bool bsv_schur_factor(bsv_schur *schur, char balancing);

/* Finds R and L from Z, and the `error`. */
void bsv_schur_measure(const bsv_schur *schur);

/* Returns how far entry (i, j) of T may be off, by that error and by the item's uncertainty. */
double bsv_schur_noise(const bsv_schur *schur, const bsv_function_item *item, int64_t i, int64_t j);

/* Replaces T by f(T), and `error` by its effect on f(T), if the item has checks. It may use the
 * spare matrices. The outcome's `residual` is what `residual_of` is to allow for. */
typedef bsv_function_outcome bsv_triangular_function(const bsv_schur *schur,
                                                     const bsv_function_item *item);

/* Returns the residual of the item's X, less a misfit of the norm `allowance`. It has the scratch.
 */
typedef double bsv_function_check(const bsv_function_item *item, double allowance);

/* Sets the item's X. If the residual is too large, it starts again without the scaling, which can
 * magnify errors. A negative eigenvalue of a complex matrix gets the imaginary part +0. */
bsv_function_outcome bsv_schur_function(const bsv_function_item *item,
                                        bsv_triangular_function *function,
                                        bsv_function_check *residual_of);

/* Returns the bytes of scratch that this takes. */
int64_t bsv_schur_bytes(int64_t n);
