/* The bound arrays of a defined plan, checked, and seen in the order of a packed batch. */
#pragma once

#include "api/plan.h"

/* One array of a run. */
typedef struct {
    const char *name;
    bsv_view view; /* broadcast to the whole batch, unless it is shared */
    int64_t item_elements;
    bool is_input, is_shared;
    bool is_bound;  /* a result that is not is computed and dropped */
    bool is_direct; /* the engine can use it where it lies */
} bsv_run_array;

/* The operands, then the results, the status and any residual, each in the order of bsv_batch. */
typedef struct {
    int count;
    bsv_run_array arrays[BSV_MOST_ARRAYS];
} bsv_run_arrays;

/* Refuses an array that is missing, has another type or shape than it should, or overlaps another.
 */
bsv_code bsv_run_arrays_list(bsv_plan *plan, bsv_run_arrays *list, bsv_error *error);

/* Sets `*gpu` to the GPU that holds all the arrays, or without `on_gpu` checks that the host can
 * reach them and sets it to −1. */
bsv_code bsv_run_arrays_locate(const bsv_run_arrays *list, const bsv_gpu_backend *backend,
                               bool on_gpu, int *gpu, bsv_error *error);
