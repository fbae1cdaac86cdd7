/* Gives a plan an engine, by choosing the device and the method and completing any sparse
 * analysis. */
#pragma once

#include "api/plan.h"

/* The first piece of a run. No later piece is larger. */
typedef struct {
    int64_t count;
    int gpu;                /* that holds the arrays, or −1 for host memory */
    const bsv_batch *batch; /* its arrays, or NULL if their values cannot be read yet */
    void *stream;           /* on a GPU, the values are ready after the work on this stream */
} bsv_first_piece;

/* Keeps the plan's engine if it can serve the piece, and otherwise makes a new one. Only the choice
 * of sparse pivots reads values, and it fails without them. */
bsv_code bsv_plan_prepare_engine(bsv_plan *plan, const bsv_first_piece *piece, bsv_error *error);

/* Sets `*backend` to the CUDA module if a run needs it. With `on_gpu` the arrays are said to be in
 * GPU memory, and it fails if no GPU can be used. For host arrays, `*backend` is NULL unless the
 * process has started CUDA, as only then could an array be in GPU memory by mistake. */
bsv_code bsv_find_backend(bool on_gpu, const bsv_gpu_backend **backend, bsv_error *error);
