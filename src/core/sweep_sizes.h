/* A sweep's item Σ wₜ·basisₜ is known only to eps times the size of its terms, S = Σ |wₜ|·|basisₜ|.
 * Where they cancel, as at a resonance, its condition is judged against S. */
#pragma once

#include "core/problem.h"

/* Sets the `sizes` and `lines` of an operand's sweep, as far as the problem needs them. Free them
 * also after a failure. */
bsv_code bsv_sweep_measure(const bsv_problem *problem, int operand, bsv_sweep *sweep,
                           bsv_error *error);
void bsv_sweep_free_sizes(bsv_sweep *sweep);

/* Writes S, for the coefficients or point that are `stored`, as an item of the problem's type. */
void bsv_sweep_term_sizes(const bsv_problem *problem, int operand, const void *stored, void *sizes);
