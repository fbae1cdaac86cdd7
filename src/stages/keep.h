/* The keeping stage, which comes after the method. stages/keep_steps.h has its formulas. */
#pragma once

#include "stages/build.h"

/* The memory of the stage, for a number of items. */
typedef struct {
    /* The method's results that the batch has no place for, and NULL for those that it has. */
    void *results[BSV_MAX_SOLVED_RESULTS];
    int32_t *is_spoiled;
    double *squares, *value_sizes, *quotients;
    bsv_group *groups;
    bool *has_close;
    /* Matrices in double precision: the eigenvectors V, what they are multiplied by, the product,
     * and the products Vᴴ (∂A/∂pₐ) V. */
    void *vectors, *factor, *product, *velocities;
    void *derivative; /* of the sweep, in the problem's type */
} bsv_keep_stage;

/* Lays out the stage for `capacity` items. If the problem has no such stage, it takes no memory. */
bsv_keep_stage bsv_keep_stage_lay_out(const bsv_problem *problem, const bsv_problem *solved,
                                      int64_t capacity, bsv_arena *arena);

/* Returns the bytes that the building and keeping stages take together for `count` items. */
int64_t bsv_stage_bytes(const bsv_problem *problem, int64_t count);

/* Points the results of `solved` at the places to which the method is to write. `given` is the
 * batch that is to receive the kept results. */
void bsv_direct_results(const bsv_keep_stage *stage, const bsv_problem *problem,
                        const bsv_batch *given, bsv_batch *solved);

/* Writes the results of `given` from those of `solved`, whose items `building` built last. An item
 * whose kept results are not finite becomes BSV_NONFINITE. */
bsv_code bsv_keep_results(const bsv_keep_stage *stage, const bsv_build_stage *building,
                          const bsv_batch *given, const bsv_batch *solved, bsv_queue *queue);
