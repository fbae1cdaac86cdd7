/* Divides a rank's memory among threads and blocks. Nothing in it grows with the batch. */
#pragma once

#include "api/choice.h"
#include "run/placement.h"

typedef struct {
    bsv_resources resources; /* max_items is the length of a block */
    int workers;             /* each has the buffers of one block */
    int64_t journal_bytes;   /* for statuses that wait for a sync */
    int64_t turning_bytes;   /* of each worker, for a MATLAB output */
    int64_t host_bytes;      /* in all */
} bsv_budget;

/* The most host memory that the rank's buffers may take. */
int64_t bsv_budget_cap(const bsv_job *job, const bsv_placement *placement);

/* For a rank whose even share is `own_items`. Refuses a problem of which not even one item fits. */
bsv_code bsv_budget_make(const bsv_job *job, const bsv_input *input, const bsv_problem *problem,
                         const bsv_method *method, const bsv_placement *placement,
                         int64_t own_items, bsv_budget *budget, bsv_error *error);
