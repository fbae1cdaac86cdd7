/* The residual of one eigh item, from its results as stored. `scaled` is the whole Hermitian
 * matrix times `scale`, column-major. docs/operations.md gives the formulas. */
#pragma once

#include "cpu/typed/entries.h"

/* `product` is workspace for n·k scalars. */
double TYPED(bsv_eigh_vector_residual)(const bsv_problem *problem, const scalar *scaled, real scale,
                                       const real *values, const scalar *vectors, scalar *product);

/* `spectrum` holds all n eigenvalues of `scaled`. */
double TYPED(bsv_eigh_invariant_residual)(int64_t n, const scalar *scaled, const real *spectrum);
