/* What comes before and after a CPU method: it builds the items of sweeps, runs the building and
 * keeping stages, and judges how much the terms of a matrix cancel. */
#pragma once

#include <complex.h>

#include "cpu/implementation.h"
#include "stages/keep.h"

/* The memory in which one thread builds one group of items. */
typedef struct {
    const bsv_problem *problem, *solved;
    bsv_sweep_space sweeps[BSV_MAX_OPERANDS];
    void *items[BSV_MAX_OPERANDS]; /* the built items of each operand that is a sweep */
    /* The matrix from bsv_sweep_term_sizes, if the inverted operand is a sweep and the method takes
     * its term sizes. Otherwise NULL. */
    void *term_sizes;
    /* How much the terms of each item cancel, if the inverted operand is a sum of terms and the
     * method does not take their sizes. Otherwise NULL. */
    double *cancellations;
    bsv_build_stage building;
    bsv_keep_stage keeping;
} bsv_build_space;

/* Lays out a build space for `method` in the arena. `solved` is bsv_as_solved of `problem`. A
 * problem without sweeps or stages takes no memory. */
bsv_build_space bsv_build_space_lay_out(const bsv_problem *problem, const bsv_problem *solved,
                                        const bsv_cpu_implementation *method, bsv_arena *arena);

/* Builds the items of `given`, and sets `*solved` to the batch that the method takes. It calls
 * BLAS. */
bsv_code bsv_build_items(bsv_build_space *build_space, const bsv_batch *given, bsv_batch *solved,
                         bsv_error *error);

/* Follows the method. It divides the rcond of each item by how much its terms cancel, and leaves
 * the item to the retry if the quotient is too small. Then it writes the kept results to `given`.
 * It calls BLAS. */
bsv_code bsv_conclude_built_items(bsv_build_space *build_space, const bsv_batch *given,
                                  const bsv_batch *solved, bsv_error *error);

/* Writes an operand of the first item of `given` to `values`, as the method would get it. That of
 * a masked item is NaN. */
bsv_code bsv_build_one_matrix(const bsv_problem *problem, const bsv_batch *given, int operand,
                              double complex *values, bsv_error *error);
