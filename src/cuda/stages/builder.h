/* Builds the items of a problem's sweeps on the GPU. The terms go there once. */
#pragma once

#include "cuda/stages/sweep.h"
#include "cuda/vendor/routines.h"

typedef struct {
    bsv_routines routines;
    bsv_sweep_batch sweeps[BSV_MAX_OPERANDS];
} bsv_builder;

/* For a zeroed builder and a context whose problem has the sweeps. bsv_routines_close closes it. */
bsv_code bsv_builder_open(bsv_builder *builder, const bsv_gpu_context *context, bsv_error *error);
bsv_code bsv_builder_lay_out(bsv_builder *builder, int64_t capacity, bsv_arena *arena,
                             bsv_error *error);

/* Queues the work, and points the batch's operands at the built items. */
bsv_code bsv_builder_run(bsv_builder *builder, bsv_batch *batch, bsv_error *error);

/* Once they are solved: divides each rcond by how much the item's terms cancel, and leaves the item
 * to the retry if it is then in doubt. */
bsv_code bsv_builder_judge(const bsv_builder *builder, const bsv_batch *batch, bsv_error *error);
