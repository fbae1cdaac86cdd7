/* Cholesky's factorization A = L Lᴴ of one packed matrix, and its condition. */
#pragma once

#include "cpu/typed/entries.h"

/* In place, for a packed column-major matrix, with zeros above the diagonal. */
bsv_status TYPED(bsv_factor_cholesky)(int64_t n, scalar *matrix);

/* An estimate of 1 / (‖D A D‖₁ ‖(D A D)⁻¹‖₁), from a whole `matrix` and its Cholesky `factor`. D is
 * `balance`, or the identity if that is NULL. `vector` has room for n numbers. */
double TYPED(bsv_cholesky_rcond)(int64_t n, const scalar *matrix, const scalar *factor,
                                 const real *balance, scalar *vector);
