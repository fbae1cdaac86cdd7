/* Eigenpairs of a Hermitian matrix by Jacobi's rotations. With an entry taken as zero only beside
 * its own two diagonal entries, each value of a positive definite D·M·D is right to about
 * eps·cond(M) of itself, for any diagonal D (Demmel and Veselić, SIAM J. Matrix Anal. Appl. 13,
 * 1992). A reduction to tridiagonal form mixes large rows into small ones, and cannot do that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scalar.h"

/* For a whole, packed `matrix`, which it uses up. The values ascend, and `vectors` may be NULL.
 * False if it did not converge. */
bool TYPED(bsv_jacobi_eigh)(int64_t n, scalar *matrix, double *values, scalar *vectors);
