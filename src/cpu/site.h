/* Where one thread builds a sweep's items for a method, and what it then learns about them. */
#pragma once

#include "cpu/method.h"

typedef struct {
    const bsv_problem *problem;
    void *weights, *items[BSV_MAX_OPERANDS];
    /* For an inverted sweep one of these is set: the first if the method takes it. */
    void *term_sizes;
    double *cancellations;
} bsv_site;

/* It takes nothing from the arena for a problem without sweeps. */
bsv_site bsv_site_carve(const bsv_problem *problem, const bsv_cpu_method *method, bsv_arena *arena);

/* Puts the built items in place of their coefficients or points. It calls BLAS. */
void bsv_site_build(const bsv_site *site, bsv_batch *items);

/* Once they are solved: divides each rcond by how much the item's terms cancel, and leaves the item
 * to the retry if it is then in doubt. */
void bsv_site_judge(const bsv_site *site, const bsv_batch *items);
