/* The residual of one item of A v = λ v, from its results as they are stored. docs/operations.md
 * gives the formulas. */
#pragma once

#include "cpu/typed/entries.h"

/* Returns the larger of ‖A V − V Λ‖ / ‖A‖ and ‖VᴴV − I‖ / √k. `scaled` is A times `scale`,
 * column-major and with both triangles. `values` and `vectors` are the k stored eigenpairs.
 * `product` is workspace for n·k scalars. */
double TYPED(bsv_eigh_vector_residual)(const bsv_problem *problem, const scalar *scaled, real scale,
                                       const real *values, const scalar *vectors, scalar *product);

/* Returns the residual for values only, which compares Σλ with the trace and √Σλ² with the
 * Frobenius norm. `scaled` is the n × n matrix with both triangles, and `spectrum` holds all its n
 * eigenvalues. */
double TYPED(bsv_eigh_invariant_residual)(int64_t n, const scalar *scaled, const real *spectrum);
