/* The counts, first failures and times of a run, for its summary. */
#pragma once

#include "core/problem.h"
#include "run/world.h"

enum { BSV_LISTED_FAILURES = 5 };

/* The stages that each block goes through. */
typedef enum { BSV_READING, BSV_SOLVING, BSV_WRITING, BSV_STAGE_COUNT } bsv_stage;

/* One item that has failed. */
typedef struct {
    int64_t item; /* in the input's flattened batch */
    bsv_status status;
    float residual;
} bsv_failure;

/* It starts as zeros, and holds no pointers, so that ranks can exchange and merge their tallies. */
typedef struct {
    int64_t counts[BSV_FINAL_STATUS_COUNT]; /* items, by status */
    int64_t retries;
    int64_t rank_deficient; /* items of lstsq that are ok but lack full rank */
    float max_residual;     /* among items whose results are kept */
    int failure_count;
    bsv_failure failures[BSV_LISTED_FAILURES]; /* those with the lowest indices */
    double seconds[BSV_STAGE_COUNT]; /* how long each stage was busy, on the slowest rank */
} bsv_tally;

/* Adds the items of `batch` to `tally`, except those that are pending. `first` is the index in the
 * input of the first item of `batch`. Of its inputs, only any sizes are read. */
void bsv_tally_add(bsv_tally *tally, const bsv_problem *problem, int64_t first,
                   const bsv_batch *batch);

/* Adds the counts and failures of `other` to `tally`, and keeps the larger of each time and
 * residual. */
void bsv_tally_merge(bsv_tally *tally, const bsv_tally *other);

/* Collective: merges every rank's `own` tally into `total`, which must start as zeros. */
bsv_code bsv_tally_gather(const bsv_world *world, const bsv_tally *own, bsv_tally *total,
                          bsv_error *error);

/* Returns how many items have a final status. */
int64_t bsv_tally_items(const bsv_tally *tally);

/* Returns how many of those are neither ok nor skipped. */
int64_t bsv_tally_failures(const bsv_tally *tally);

/* Whether any item's results are kept. If not, `max_residual` means nothing. */
bool bsv_tally_has_results(const bsv_tally *tally, const bsv_problem *problem);
