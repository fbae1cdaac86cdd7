/* The summing stage, which comes after any retry. stages/sum_steps.h has its order of additions.
 *
 * The terms of a sum are added in *parts*. A part is all of them, or a power of two of whole
 * leaves. Its terms come in order, a *box* at a time. A box is the same terms of several sums. */
#pragma once

#include "stages/queue.h"

/* Returns the number of doubles in a record. */
int64_t bsv_record_width(const bsv_problem *problem);

/* Returns the number of terms in a leaf. It is a power of two, and depends only on the problem. */
int64_t bsv_leaf_terms(const bsv_problem *problem);

/* The sizes of a box. */
typedef struct {
    int64_t sums, terms;
} bsv_box_size;

/* The memory of the stage. */
typedef struct {
    const bsv_problem *problem;
    int64_t width, leaf_terms;
    int levels;
    double *leaves, *stacks;
    int32_t *slots;
    double *totals; /* the record of each sum of a box that ends its part */
} bsv_sum_stage;

/* Lays out the stage for boxes up to the size `most`, in parts of up to `part_terms` terms. */
bsv_sum_stage bsv_sum_stage_lay_out(const bsv_problem *problem, bsv_box_size most,
                                    int64_t part_terms, bsv_arena *arena);

/* Returns the bytes that the stage needs for each sum of a box, apart from its leaves. */
int64_t bsv_sum_bytes(const bsv_problem *problem);

/* Returns the bytes of leaves and slots that the stage needs for each item of a box. */
int64_t bsv_leaf_bytes(const bsv_problem *problem);

/* Returns the largest box within `whole` that has at most `most_items` items, and whose sums need
 * at most `most_bytes`, or else one sum. With `by_sums` it has several sums only if it has all
 * their terms. Otherwise it has as many sums as it can. */
bsv_box_size bsv_largest_box(const bsv_problem *problem, bsv_box_size whole, bool by_sums,
                             int64_t most_items, int64_t most_bytes);

/* One box, and where it lies in its part. */
typedef struct {
    bsv_box_size size;
    bool by_sums;       /* the terms of one sum follow each other, and not the sums of one term */
    int64_t first_term; /* counted from the start of the part */
    bool ends;          /* no terms of the part follow */
} bsv_box;

/* Adds the solved items of `batch`, which form `box`. If it ends its part, this sets `totals`. */
bsv_code bsv_add_box(const bsv_sum_stage *stage, const bsv_box *box, const bsv_batch *batch,
                     bsv_queue *queue);

/* Lays out a stage whose leaves are the records of whole parts, one of each of `sums` sums. */
bsv_sum_stage bsv_part_stage_lay_out(const bsv_problem *problem, int64_t sums, int64_t parts,
                                     bsv_arena *arena);

/* For such a stage: adds the part with that index, whose records are in `leaves`. For the last of
 * the `parts`, this sets `totals`. Sums without parts take one call, for the part 0. */
bsv_code bsv_add_part(const bsv_sum_stage *stage, int64_t sums, int64_t part, int64_t parts,
                      bsv_queue *queue);

/* Writes the results, statuses and residuals of `sums`, a batch of the problem `summed`, from the
 * records of all their terms in `totals`. It overwrites those. `summed` is bsv_as_summed of
 * `problem`. Its edges, if any, are written as one item. */
bsv_code bsv_finish_sums(const bsv_problem *problem, const bsv_problem *summed, double *totals,
                         const bsv_batch *sums, bsv_queue *queue);
