/* The building stage, which comes before the method. stages/build_steps.h has its formulas. */
#pragma once

#include "stages/queue.h"

/* The tables of a problem that the stages read, in the memory of the device that runs them. */
typedef struct {
    bsv_entry_lists pattern;
    const void *basis;         /* of A, if it is a sweep */
    const double *entry_sizes; /* of that sweep */
    const int64_t *rows;
} bsv_stage_tables;

/* Returns the tables where they lie on the host. */
bsv_stage_tables bsv_host_tables(const bsv_problem *problem);

/* The memory of the stage, for a number of items. */
typedef struct {
    const bsv_problem *problem, *solved; /* the second is bsv_as_solved of the first */
    bsv_stage_tables tables;
    void *built[BSV_MAX_OPERANDS];
    void *wide_data, *gram;
    double *sweep_sizes, *gram_sizes, *row_sizes, *ratios, *largest_weights, *roots;
    /* If the condition of A is judged against its terms, one of these is not NULL. */
    double *cancellations; /* how many times larger the terms of each A are than A */
    void *term_sizes;      /* the matrix S of each A, in the problem's type */
    bsv_recipe recipe;     /* of the items that were built last */
} bsv_build_stage;

/* Lays out the stage for `capacity` items. `for_term_sizes` asks for those in place of
 * `cancellations`. A problem without stages takes no memory. */
bsv_build_stage bsv_build_stage_lay_out(const bsv_problem *problem, const bsv_problem *solved,
                                        int64_t capacity, bool for_term_sizes, bsv_arena *arena);

/* Builds the items of the batch `given`. `solved` is a copy of that batch in which any sweeps have
 * been built. Its operands become those that the method takes. The stage's tables must be set. */
bsv_code bsv_build(bsv_build_stage *stage, const bsv_batch *given, bsv_batch *solved,
                   bsv_queue *queue);
