/* The Cholesky factorization A = L Lᴴ of one Hermitian positive definite matrix by LAPACK's ?potrf,
 * and an estimate of its condition (Golub and Van Loan, Matrix Computations, 4th ed., 2013, section
 * 4.2). Matrices are n×n, packed and column-major. */
#pragma once

#include "cpu/typed/entries.h"

/* Overwrites `matrix` with L, with zeros above the diagonal. Returns BSV_OK or
 * BSV_NOT_POSITIVE_DEFINITE. */
bsv_status TYPED(bsv_factor_cholesky)(int64_t n, scalar *matrix);

/* Returns an estimate of 1 / (‖D A D‖₁ ‖(D A D)⁻¹‖₁). `matrix` holds both triangles of A, and
 * `factor` holds L. `balance` is the diagonal of D, or NULL for D = I. `vector` is scratch for n
 * numbers. */
double TYPED(bsv_cholesky_rcond)(int64_t n, const scalar *matrix, const scalar *factor,
                                 const real *balance, scalar *vector);
