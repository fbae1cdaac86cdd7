/* Gives a plan an engine, by choosing the device and the method and completing any sparse
 * analysis. */
#pragma once

#include "api/plan.h"

/* Keeps the plan's engine if it can serve `batch`, and otherwise makes a new one. `batch` is the
 * first piece of a run, and no later piece is larger. `gpu` is the GPU that holds the arrays, or −1
 * for host memory. */
bsv_code bsv_plan_prepare_engine(bsv_plan *plan, const bsv_batch *batch, int gpu, bsv_error *error);

/* Sets `*backend` to the CUDA module if a run needs it. With `on_gpu` the arrays are said to be in
 * GPU memory, and it fails if no GPU can be used. For host arrays, `*backend` is NULL unless the
 * process has started CUDA, as only then could an array be in GPU memory by mistake. */
bsv_code bsv_find_backend(bool on_gpu, const bsv_gpu_backend **backend, bsv_error *error);
