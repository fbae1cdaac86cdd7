/* A function of a Hermitian matrix, from its eigenpairs:
 *
 *     f(A) = V f(Λ) Vᴴ.
 *
 * The residual is that of the eigenpairs, which proves that X is the function of a matrix near A.
 * The error follows from how far each eigenvalue may be off. */
#pragma once

#include <complex.h>

#include "linalg/wide/function.h"

/* An eigenvalue, with bounds on the error of its computation and on the effect of A's uncertainty.
 */
typedef struct {
    double value, error, uncertainty;
} bsv_eigenvalue;

/* f(λ), with a bound on the effect of that error. */
typedef struct {
    bsv_status status;
    double complex value;
    double error;
} bsv_image;

typedef bsv_image bsv_spectral_map(const bsv_problem *problem, bsv_eigenvalue eigenvalue);

/* A negative eigenvalue up to this many times its error and uncertainty is that of a semidefinite
 * matrix, whose entries may be sums with several roundings each. */
enum { BSV_NEGATIVE_NOISE = 16 };

/* Whether rounding can explain why an eigenvalue is not 0. */
static inline bool bsv_may_be_zero(bsv_eigenvalue eigenvalue) {
    const double noise = eigenvalue.error + eigenvalue.uncertainty;
    return eigenvalue.value <= noise && -eigenvalue.value <= BSV_NEGATIVE_NOISE * noise;
}

/* Returns λ^`power`. A negative λ has only whole powers, unless it may be zero. */
bsv_image bsv_power_of(bsv_eigenvalue eigenvalue, double power);

/* The first sets the item's X for its Hermitian A, and the second gives its bytes of scratch. The
 * copy for real numbers needs a real image. */
bsv_function_outcome bsv_spectral_function_d(const bsv_function_item *, bsv_spectral_map *),
    bsv_spectral_function_z(const bsv_function_item *, bsv_spectral_map *);
int64_t bsv_spectral_bytes_d(int64_t n), bsv_spectral_bytes_z(int64_t n);
