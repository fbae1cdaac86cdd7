/* Where one thread builds a sweep's items for a method, and what it then learns about them. */
#pragma once

#include "cpu/implementation.h"

typedef struct {
    const bsv_problem *problem;
    void *weights, *items[BSV_MAX_OPERANDS];
    /* For an inverted sweep one of these is set: the first if the method takes it. */
    void *term_sizes;
    double *cancellations;
} bsv_build_space;

/* It takes nothing from the arena for a problem without sweeps. */
bsv_build_space bsv_build_space_lay_out(const bsv_problem *problem,
                                        const bsv_cpu_implementation *method, bsv_arena *arena);

/* Puts the built items in place of their coefficients or points. It calls BLAS. */
void bsv_build_items(const bsv_build_space *build_space, bsv_batch *items);

/* Once they are solved: divides each rcond by how much the item's terms cancel, and leaves the item
 * to the retry if it is then in doubt. */
void bsv_judge_built_items(const bsv_build_space *build_space, const bsv_batch *items);
