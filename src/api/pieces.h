/* An engine takes only packed batches. So if an array is strided or broadcast, a run goes in
 * pieces, and each piece of that array is copied through a buffer. Packed arrays are used where
 * they lie. A run with sums goes in boxes (stages/sum.h), and its results go a box of sums at a
 * time. */
#pragma once

#include "api/arrays.h"
#include "api/summer.h"

/* The state of one run. */
typedef struct {
    bsv_plan *plan;
    bsv_run_arrays list;
    const bsv_gpu_backend *backend; /* NULL if the run has no need of the CUDA module */
    int gpu;                        /* that holds the arrays, or −1 for the host */
    int64_t items;                  /* in the whole run */
    bsv_box_size piece;             /* the largest; without sums, each item is a sum of one term */
    int64_t buffer_bytes;
    char *buffered[BSV_MOST_ARRAYS]; /* the place in the buffer of each array that is not direct */
    bsv_summer summer;               /* which is in that buffer too if the arrays are on a GPU */
    double *totals;                  /* the records of a box of sums, where the arrays are */
} bsv_run;

/* Returns where the arrays of the run lie. */
bsv_site bsv_run_site(const bsv_run *run, void *stream);

/* Sets the run's `piece`. */
void bsv_size_pieces(bsv_run *run);

/* Lays out the buffer in `memory`, and returns the bytes that it takes. With NULL it only
 * measures. */
int64_t bsv_lay_out_buffer(bsv_run *run, void *memory);

/* Sets the operands of `*batch` to `count` items from the index `first` on, and queues any copies
 * that this needs. */
bsv_code bsv_fetch_inputs(const bsv_run *run, int64_t first, int64_t count, void *stream,
                          bsv_batch *batch, bsv_error *error);

/* Sets the results, statuses and residuals of `*batch` to the places for those from the index
 * `first` on. */
void bsv_point_at_results(const bsv_run *run, int64_t first, bsv_batch *batch);

/* Queues the copying of `count` such results from the buffer to their arrays. */
bsv_code bsv_deliver_results(const bsv_run *run, int64_t first, int64_t count, void *stream,
                             bsv_error *error);
