/* The retry on the GPU, which follows every first try. cuda/device/retry_batch.h says what its
 * kernel does. */
#pragma once

#include "cuda/implementation.h"

typedef struct {
    bsv_retry_launcher *launch;
    bsv_retry_batch batch;
    int most_blocks;
} bsv_gpu_retry;

/* Sets up `*retry` for the current GPU. `launch` is the operation's retry, or NULL if it has none.
 * `problem` is the problem with its sweeps built. */
bsv_code bsv_gpu_retry_open(bsv_gpu_retry *retry, bsv_retry_launcher *launch,
                            const bsv_problem *problem, int gpu, bsv_error *error);

/* Lays out the workspace for runs of up to `capacity` items. */
void bsv_gpu_retry_lay_out(bsv_gpu_retry *retry, int64_t capacity, bsv_arena *arena);

/* Queues the retry of a batch. `summary` is NULL, or is in pinned memory and is only ever raised.
 */
bsv_code bsv_gpu_retry_run(bsv_gpu_retry *retry, const bsv_gpu_context *context,
                           const bsv_batch *batch, bsv_status_summary *summary, bsv_error *error);
