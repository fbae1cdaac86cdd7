/* What a run has found so far. Plain data, so that ranks can merge theirs. */
#pragma once

#include "core/problem.h"
#include "run/world.h"

enum { BSV_LISTED_FAILURES = 5 };

typedef enum { BSV_READING, BSV_SOLVING, BSV_WRITING, BSV_STAGE_COUNT } bsv_stage;

typedef struct {
    int64_t item; /* in the input's flattened batch */
    bsv_status status;
    float residual;
} bsv_failure;

typedef struct {
    int64_t counts[BSV_FINAL_STATUS_COUNT];
    int64_t retries;
    int64_t rank_deficient; /* of lstsq's items that are ok */
    float max_residual;     /* among items whose results are kept */
    int failure_count;
    bsv_failure failures[BSV_LISTED_FAILURES]; /* those with the lowest indices */
    double seconds[BSV_STAGE_COUNT]; /* for which the stage was busy, on the slowest rank */
} bsv_tally;

/* `first` is the index of the batch's first item. */
void bsv_tally_add(bsv_tally *tally, const bsv_problem *problem, int64_t first,
                   const bsv_batch *batch);
void bsv_tally_merge(bsv_tally *tally, const bsv_tally *other);

/* Collective: `total`, which starts as zeros, becomes that of all ranks. */
bsv_code bsv_tally_gather(const bsv_world *world, const bsv_tally *own, bsv_tally *total,
                          bsv_error *error);

int64_t bsv_tally_items(const bsv_tally *tally);

/* Whether any item's results are kept, and so max_residual means something. */
bool bsv_tally_has_results(const bsv_tally *tally, const bsv_problem *problem);
