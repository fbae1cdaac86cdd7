/* The items that a run has to solve, as runs of neighbours. The schedule numbers them from 0 with
 * no gaps. */
#pragma once

#include <stdint.h>

#include "run/world.h"

typedef struct {
    int64_t first, count;
} bsv_block;

typedef struct {
    int64_t first;  /* in the output */
    int64_t number; /* of that item among the pending ones */
} bsv_pending_run;

typedef struct {
    int64_t items, run_count, capacity;
    bsv_pending_run *runs;
} bsv_pending;

/* In ascending order, to a `pending` that starts as zeros. */
bsv_code bsv_pending_add(bsv_pending *pending, bsv_block block, bsv_error *error);
void bsv_pending_free(bsv_pending *pending);

/* Collective: from rank 0. */
bsv_code bsv_pending_share(const bsv_world *world, bsv_pending *pending, bsv_error *error);

/* The first of the `numbers` that are neighbours in the output. */
bsv_block bsv_pending_locate(const bsv_pending *pending, bsv_block numbers);
