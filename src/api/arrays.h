/* Checks the arrays that are bound to a defined plan, and views each in the order of a packed
 * batch. */
#pragma once

#include "api/plan.h"

/* One array of a run. */
typedef struct {
    const char *name;
    bsv_view view;         /* broadcast to the whole batch, unless it is shared */
    int64_t item_elements; /* the elements in one item */
    bool is_input, is_shared;
    bool is_bound;  /* false for a result that is computed and then dropped */
    bool is_grid;   /* it is not bound either, and its points are written to the buffer */
    bool is_direct; /* it is packed, so the engine can use it without a copy */
} bsv_run_array;

/* All arrays of a run in the order of bsv_batch: the inputs, the results, the status and any
 * residual. */
typedef struct {
    int count;
    bsv_run_array arrays[BSV_MOST_ARRAYS];
} bsv_run_arrays;

/* Fills `*list` with the arrays of a defined plan. It refuses an array that is missing or has the
 * wrong type or shape, and a result that overlaps itself or another array. */
bsv_code bsv_run_arrays_list(bsv_plan *plan, bsv_run_arrays *list, bsv_error *error);

/* Checks that the arrays lie where the caller says. With `on_gpu`, they must all be on one GPU,
 * whose number is written to `*gpu`. Without it, the host must be able to reach them, and `*gpu` is
 * set to −1. */
bsv_code bsv_run_arrays_locate(const bsv_run_arrays *list, const bsv_gpu_backend *backend,
                               bool on_gpu, int *gpu, bsv_error *error);

/* Returns the name of an array that may share memory with `view`, or NULL if none does. */
const char *bsv_run_arrays_overlapping(const bsv_run_arrays *list, const bsv_view *view);
