/* The sizes of a sweep's terms. An item Σ wₜ·basisₜ is known only to within eps times
 *
 *     S = Σ |wₜ|·|basisₜ|,   taken entry by entry.
 *
 * Where the terms cancel, as at a resonance, the item is much smaller than S, and its condition is
 * judged against S. */
#pragma once

#include "core/problem.h"

/* Sets the `sizes`, `entry_sizes` and `lines` of `sweep`, which is that of the given operand, as
 * far as the problem needs them. Call bsv_sweep_free_sizes even after a failure. */
bsv_code bsv_sweep_measure(const bsv_problem *problem, int operand, bsv_sweep *sweep,
                           bsv_error *error);

/* Frees what bsv_sweep_measure has allocated. */
void bsv_sweep_free_sizes(bsv_sweep *sweep);

/* Writes S to `sizes`, as an item of the problem's type. `stored` holds the coefficients or the
 * point of one item. */
void bsv_sweep_term_sizes(const bsv_problem *problem, int operand, const void *stored, void *sizes);
