/* A function of a Hermitian matrix, from its eigenpairs:
 *
 *     f(A) = V f(Λ) Vᴴ.
 *
 * The residual is that of the eigenpairs, which proves that X is the function of a matrix near A.
 * The error follows from how far each eigenvalue may be off. */
#pragma once

#include "linalg/wide/function.h"

typedef bsv_image bsv_spectral_map(const bsv_problem *problem, bsv_eigenvalue eigenvalue);

/* The first sets the item's X for its Hermitian A, and the second gives its bytes of scratch. The
 * copy for real numbers needs a real image. */
bsv_function_outcome bsv_spectral_function_d(const bsv_function_item *, bsv_spectral_map *),
    bsv_spectral_function_z(const bsv_function_item *, bsv_spectral_map *);
int64_t bsv_spectral_bytes_d(int64_t n), bsv_spectral_bytes_z(int64_t n);
