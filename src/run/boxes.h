/* Reads a job's items in boxes (stages/sum.h), and has them solved and added. */
#pragma once

#include "api/summer.h"
#include "io/input.h"
#include "run/tally.h"

/* How the selected items of an input form sums. */
typedef struct {
    bsv_summation summation;
    bsv_shape batch;    /* of the selected items */
    int64_t first_item; /* the first of them, in the input's flattened batch */
} bsv_sum_geometry;

/* Sets `*geometry` for the resolved range `items` of an input with sums. A range that was given has
 * no axes of its own, so it is refused unless all axes are summed. */
bsv_code bsv_sum_geometry_of(const bsv_input *input, bsv_range items, bsv_sum_geometry *geometry,
                             bsv_error *error);

/* Some consecutive terms of some consecutive sums. */
typedef struct {
    int64_t first_sum, first_term;
    bsv_box_size size;
} bsv_region;

/* A box of a region, whose terms are one part of its sums. */
typedef struct {
    const bsv_sum_geometry *geometry;
    bsv_region region;
    bsv_box_size most; /* the size of the boxes that the region's edges do not cut */
    int64_t first_sum; /* of the box, counted from the region's */
    bsv_box box;
} bsv_box_walk;

/* Moves to the first box of a walk in which only the first three members are set, or else to the
 * next one. Returns false after the last. */
bool bsv_next_box(bsv_box_walk *walk);

/* Lays out the host's arrays for a box of `count` items. Of the results, they have only the rank,
 * which the summary counts. */
bsv_batch bsv_box_batch_lay_out(const bsv_problem *problem, int64_t count, bsv_arena *arena);

/* Reads the inputs of the walk's box into such a batch. `scratch` is as for bsv_input_read. */
bsv_code bsv_read_box(const bsv_input *input, const bsv_box_walk *walk, const bsv_batch *batch,
                      void *scratch, bsv_error *error);

/* Returns a hash of the inputs that were read. The hashes of boxes can be added, and their sum does
 * not depend on how a region was divided. What all items share is left out. */
uint64_t bsv_hash_box(const bsv_problem *problem, const bsv_box_walk *walk, const bsv_batch *batch);

/* Solves and adds the box that was read, and writes the statuses, residuals and ranks of its items
 * to `batch`. If the box ends its part, the records of its sums are written to `totals`. */
bsv_code bsv_solve_box(const bsv_summer *summer, bsv_engine *engine, const bsv_box_walk *walk,
                       const bsv_batch *batch, double *totals, bsv_engine_tally *tally,
                       bsv_error *error);

/* Adds the solved items of the box to `tally`. */
void bsv_tally_box(bsv_tally *tally, const bsv_problem *problem, const bsv_box_walk *walk,
                   const bsv_batch *batch);
