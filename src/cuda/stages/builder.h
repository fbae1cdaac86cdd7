/* What comes before and after a GPU method: it builds the items of sweeps (core/sweep.h), and runs
 * the building and keeping stages. The terms of a sweep are uploaded once, so each batch brings
 * only its coefficients or points. */
#pragma once

#include "cuda/implementation.h"
#include "cuda/stages/sweep.h"
#include "stages/keep.h"

/* The caller sets the first two members, and zeroes the rest. */
typedef struct {
    const bsv_problem *problem;
    const bsv_gpu_context *context;           /* of the method, whose problem is the solved one */
    bsv_sweep_batch sweeps[BSV_MAX_OPERANDS]; /* by operand; unused for one that is not a sweep */
    bsv_build_stage building;
    bsv_keep_stage keeping;
} bsv_builder;

/* Lays out the arrays for up to `capacity` items, and uploads the terms if the arena has memory. */
bsv_code bsv_builder_lay_out(bsv_builder *builder, int64_t capacity, bsv_arena *arena,
                             bsv_error *error);

/* Queues the building of the items of `given`, and sets `*solved` to the batch that the method
 * takes. */
bsv_code bsv_builder_run(bsv_builder *builder, const bsv_batch *given, bsv_batch *solved,
                         bsv_error *error);

/* Queues the step that follows the method: it divides each item's rcond by the factor by which its
 * terms cancel, and leaves the item to the retry if the quotient is too small. */
bsv_code bsv_builder_judge(const bsv_builder *builder, const bsv_batch *solved, bsv_error *error);

/* Queues the keeping stage, which follows the GPU's retry and writes the results of `given`. */
bsv_code bsv_builder_keep(const bsv_builder *builder, const bsv_batch *given,
                          const bsv_batch *solved, bsv_error *error);
