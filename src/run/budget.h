/* Divides a rank's memory among its threads and blocks. The total does not grow with the batch. */
#pragma once

#include "api/choice.h"
#include "run/placement.h"

/* What one rank may use. */
typedef struct {
    bsv_resources resources; /* max_items is the number of items in a block */
    int workers;             /* threads of the pipeline, each with the buffers of one block */
    int64_t journal_bytes;   /* for statuses that wait for a sync (checkpoint.h) */
    int64_t turning_bytes;   /* each worker's scratch to transpose results for MATLAB */
    int64_t sum_bytes;       /* the most that each worker may take for the sums of a box */
    int64_t host_bytes;      /* the total of host memory */
} bsv_budget;

/* Returns the most bytes of host memory that the rank's buffers may take. */
int64_t bsv_budget_cap(const bsv_job *job, const bsv_placement *placement);

/* Fills `budget` for a rank that would solve `own_items` items if all ranks solved equally many.
 * Fails if not even one item fits in memory. */
bsv_code bsv_budget_make(const bsv_job *job, const bsv_input *input, const bsv_problem *problem,
                         const bsv_method *method, const bsv_placement *placement,
                         int64_t own_items, bsv_budget *budget, bsv_error *error);
