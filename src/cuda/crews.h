/* The host's side of a kernel whose crews each solve whole items (cuda/device/crew_batch.h). */
#pragma once

#include "cuda/implementation.h"

typedef struct {
    bsv_crew_launcher *launch;
    bsv_crew_batch batch;
    int most_blocks;
} bsv_crews;

/* Sets up `*crews` for the context's problem and GPU. */
bsv_code bsv_crews_open(bsv_crews *crews, bsv_crew_launcher *launch, const bsv_gpu_context *context,
                        bsv_error *error);

/* Does the same for the retry that follows every first try. If the method has none, or none for
 * this problem, the kernel only looks at the statuses. */
bsv_code bsv_crews_open_retry(bsv_crews *crews, bsv_crew_launcher *launch,
                              const bsv_gpu_context *context, bsv_error *error);

/* Lays out the workspace for runs of up to `capacity` items. */
void bsv_crews_lay_out(bsv_crews *crews, int64_t capacity, bsv_arena *arena);

/* Queues the kernel for a batch. `summary` is NULL or, for a retry, is in pinned memory and is only
 * ever raised. */
bsv_code bsv_crews_run(bsv_crews *crews, const bsv_gpu_context *context, const bsv_batch *batch,
                       bsv_status_summary *summary, bsv_error *error);

/* The method that consists of the `first_try` in its entry. */
extern const bsv_gpu_implementation bsv_gpu_by_crews;
