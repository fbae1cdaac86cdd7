/* Builds the items of a problem's sweeps on the GPU (see core/sweep.h). The terms are uploaded
 * once, so each batch brings only its coefficients or points. */
#pragma once

#include "cuda/stages/sweep.h"
#include "cuda/vendor/routines.h"

typedef struct {
    bsv_routines routines;                    /* for the product of the terms and the weights */
    bsv_sweep_batch sweeps[BSV_MAX_OPERANDS]; /* by operand; unused for one that is not a sweep */
} bsv_builder;

/* Opens a zeroed builder, and loads cuBLAS if a sweep needs it. The problem of `context` must still
 * have its sweeps. Close the builder by calling bsv_routines_close on its `routines.context`. */
bsv_code bsv_builder_open(bsv_builder *builder, const bsv_gpu_context *context, bsv_error *error);

/* Lays out the arrays for up to `capacity` items, and uploads the terms if the arena has memory. */
bsv_code bsv_builder_lay_out(bsv_builder *builder, int64_t capacity, bsv_arena *arena,
                             bsv_error *error);

/* Queues the building of the batch's items, and points each operand of `batch` that is a sweep at
 * the built matrices. */
bsv_code bsv_builder_run(bsv_builder *builder, bsv_batch *batch, bsv_error *error);

/* Queues the step that follows solving: it divides each item's rcond by the factor by which its
 * terms cancel, and leaves the item to the retry if the quotient is too small. */
bsv_code bsv_builder_judge(const bsv_builder *builder, const bsv_batch *batch, bsv_error *error);
