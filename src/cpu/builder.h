/* Builds the items of a sweep for a CPU method, and afterwards judges how much their terms
 * cancel. */
#pragma once

#include "cpu/implementation.h"

/* The memory in which one thread builds one group of items. */
typedef struct {
    const bsv_problem *problem;
    void *weights;                 /* of the item that is being built */
    void *items[BSV_MAX_OPERANDS]; /* the built items of each operand that is a sweep */
    /* The matrix from bsv_sweep_term_sizes, if the inverted operand is a sweep and the method takes
     * its term sizes. Otherwise NULL. */
    void *term_sizes;
    /* How much the terms of each item cancel, if the inverted operand is a sweep and the method
     * does not take its term sizes. Otherwise NULL. */
    double *cancellations;
} bsv_build_space;

/* Lays out a build space for `method` in the arena. A problem without sweeps takes no memory. */
bsv_build_space bsv_build_space_lay_out(const bsv_problem *problem,
                                        const bsv_cpu_implementation *method, bsv_arena *arena);

/* Builds the items of each sweep, and makes `items` point to them in place of their coefficients or
 * points. It calls BLAS. */
void bsv_build_items(const bsv_build_space *build_space, bsv_batch *items);

/* Divides the rcond of each solved item by how much its terms cancel, and leaves the item to the
 * retry if the quotient is too small. It does nothing if the build space has no `cancellations`. */
void bsv_judge_built_items(const bsv_build_space *build_space, const bsv_batch *items);
