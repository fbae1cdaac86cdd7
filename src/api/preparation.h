/* Gives a plan an engine: it chooses the device and the method, and completes the analysis. */
#pragma once

#include "api/plan.h"

/* Keeps the plan's engine if that suits `batch`, which is the first of a run and as large as any.
 * `gpu` holds the arrays, or is −1. */
bsv_code bsv_plan_prepare_engine(bsv_plan *plan, const bsv_batch *batch, int gpu, bsv_error *error);

/* The CUDA module, for a run on arrays in GPU memory or not. `*backend` stays NULL for host arrays
 * in a process that cannot have any in GPU memory. */
bsv_code bsv_find_backend(bool on_gpu, const bsv_gpu_backend **backend, bsv_error *error);
