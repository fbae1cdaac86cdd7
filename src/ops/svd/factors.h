/* The last steps of an SVD on the CPU, which the method `lapack` and the retry share: the phase
 * rule and the residual. */
#pragma once

#include "cpu/typed/entries.h"

/* The factors of an m × n matrix A = U S Vh, packed and column-major. */
typedef struct {
    int64_t m, n;
    const real *values; /* the k = min(m, n) singular values */
    scalar *u, *vh;     /* m × k and k × n; `u` is NULL for values only */
} bsv_svd_parts;

/* Applies the phase rule to each column of U, in place. The matching row of Vh is multiplied by the
 * conjugate phase, so that U S Vh does not change. */
void TYPED(bsv_turn_singular_vectors)(const bsv_problem *problem, const bsv_svd_parts *parts);

/* Returns the residual of `parts` as the SVD of `a`; docs/operations.md gives the formulas. `a` is
 * packed, and scaled like the singular values. It overwrites U and `a`. `gram` is workspace for
 * min(m, n)² scalars. */
double TYPED(bsv_svd_residual)(const bsv_svd_parts *parts, scalar *a, scalar *gram);
