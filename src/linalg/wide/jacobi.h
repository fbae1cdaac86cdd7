/* The eigenpairs of a Hermitian matrix by the cyclic Jacobi method (Golub and Van Loan, Matrix
 * Computations, 4th ed., 2013, section 8.5). Each step is A ← Jᴴ A J, where the plane rotation J
 * makes one entry a[p, q] zero. An entry is left alone only if
 *
 *     |a[p, q]| ≤ eps·√|a[p, p]·a[q, q]|.
 *
 * With that test, each eigenvalue of a positive definite D·M·D has a relative error of about
 * eps·cond(M), for any diagonal D (Demmel and Veselić, "Jacobi's method is more accurate than QR",
 * SIAM J. Matrix Anal. Appl. 13, 1992). A reduction to tridiagonal form cannot achieve that,
 * because it mixes large rows into small ones. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scalar.h"

/* Writes the eigenvalues to `values` in ascending order, and the eigenvectors to the columns of
 * `vectors` unless that is NULL. `matrix` is packed and column-major, holds both triangles, and is
 * overwritten. Returns false if the method did not converge. */
bool TYPED(bsv_jacobi_eigh)(int64_t n, scalar *matrix, double *values, scalar *vectors);
