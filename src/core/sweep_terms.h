/* The steps that make a sweep from its stored arrays, whether those are in a file or in memory. */
#pragma once

#include "core/problem.h"

/* Sets the sweep's `terms` and `axes` from the shapes of its arrays, and refuses shapes that do not
 * go together. `weights` is the shape of the coefficients if `lattice` is NULL, and otherwise that
 * of the points or of the sweep's `grid`, which must be set. */
bsv_code bsv_sweep_define(bsv_sweep *sweep, const bsv_shape *basis, bool is_sparse,
                          const bsv_shape *weights, const bsv_shape *lattice, bsv_error *error);

/* Writes term number `term` to `values` as it is stored, but in the problem's type. */
typedef bsv_code bsv_term_reader(void *context, int64_t term, void *values, bsv_error *error);

/* Where the terms of a sweep come from. */
typedef struct {
    bsv_term_reader *read;
    void *context;
    int64_t stored_elements; /* of one term */
    const bsv_gather
        *gather; /* moves sparse values to their places; NULL if they are there already */
} bsv_term_source;

/* Sets the `basis` of a defined sweep whose `is_split` is settled, and measures the terms.
 * Call bsv_sweep_free even after a failure. */
bsv_code bsv_sweep_load(bsv_sweep *sweep, const bsv_problem *problem, int operand,
                        const bsv_term_source *source, bsv_error *error);

/* Returns about how many bytes the loaded terms of an operand's sweep take, with their sizes. */
int64_t bsv_sweep_bytes(const bsv_problem *problem, int operand);

/* Frees the basis, the lattice, the planes and the sizes, and leaves them NULL. */
void bsv_sweep_free(bsv_sweep *sweep);
