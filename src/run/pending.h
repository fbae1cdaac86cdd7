/* The items that remain to be solved, stored as ranges of consecutive items. The schedule counts
 * only pending items, and gives them *numbers* from 0 with no gaps. This file maps those numbers to
 * items of the output. In a job of sums, the ranges of run/ranges.h take the place of the items. */
#pragma once

#include <stdint.h>

#include "run/world.h"

/* `count` consecutive items or numbers, from `first` on. */
typedef struct {
    int64_t first, count;
} bsv_block;

/* The start of a range of consecutive pending items. The range's length follows from the `number`
 * of the next range. */
typedef struct {
    int64_t first;  /* the index in the output of the range's first item */
    int64_t number; /* the number of that item among the pending items */
} bsv_pending_run;

/* All pending items. It starts as zeros. */
typedef struct {
    int64_t items, run_count, capacity; /* `run_count` of the `capacity` ranges are in use */
    bsv_pending_run *runs;
} bsv_pending;

/* Adds the items of `block`, which must come after all that were added before. */
bsv_code bsv_pending_add(bsv_pending *pending, bsv_block block, bsv_error *error);

/* Frees the ranges of `pending`. */
void bsv_pending_free(bsv_pending *pending);

/* Collective: copies rank 0's `pending` to every other rank. */
bsv_code bsv_pending_share(const bsv_world *world, bsv_pending *pending, bsv_error *error);

/* Returns the items of the output that the first of `numbers` stand for, as far as those items are
 * consecutive. So the result may be shorter than `numbers`. */
bsv_block bsv_pending_locate(const bsv_pending *pending, bsv_block numbers);
