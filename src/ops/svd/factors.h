/* The last steps of an SVD, by whichever method it was found. */
#pragma once

#include "cpu/typed/entries.h"

/* A = U S Vh, packed and column-major. */
typedef struct {
    int64_t m, n;
    const real *values;
    scalar *u, *vh; /* `u` is NULL for values only */
} bsv_svd_parts;

/* By the phase rule, which is for the columns of U. */
void TYPED(bsv_turn_singular_vectors)(const bsv_problem *problem, const bsv_svd_parts *parts);

/* For the matrix `a` that has these values; docs/operations.md gives the formulas. It uses up U and
 * `a`, and `gram` has room for min(m, n)² numbers. */
double TYPED(bsv_svd_residual)(const bsv_svd_parts *parts, scalar *a, scalar *gram);
