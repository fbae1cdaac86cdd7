/* The host's part of the method `lanczos` on the GPU. It reads the searches (kernels_for_modes.h),
 * queues the first task that any of them has, and repeats that until all have ended. */
#include "ops/eigh/gpu_modes.h"

#include <float.h>
#include <stdlib.h>

#include "cuda/arrays.h"
#include "cuda/vendor/sparse_product.h"
#include "linalg/gpu/frontal_layout.h"
#include "ops/eigh/kernels_for_modes.h"
#include "ops/eigh/op.h"

enum { MOST_ITEMS = 4096 };

typedef struct {
    bsv_gpu_context context;
    bsv_mode_batch batch;
    bsv_type wide;               /* the type of the arithmetic */
    bsv_mode_search *searches;   /* the host's copy */
    bsv_sparse_product *product; /* NULL if there is no B */
} modes_state;

static bsv_code open_modes(bsv_gpu_context *context, bsv_error *error) {
    modes_state *state = (modes_state *)context;
    const bsv_problem *problem = context->problem;
    context->max_items = bsv_min(context->max_items, MOST_ITEMS);
    state->wide = bsv_type_is_complex(problem->type) ? BSV_COMPLEX128 : BSV_FLOAT64;
    state->searches = calloc((size_t)context->max_items, sizeof *state->searches);
    if (!state->searches)
        return BSV_OUT_OF_MEMORY(error);
    return problem->operand_count > 1
               ? bsv_sparse_product_open(context->stream, &state->product, error)
               : BSV_SUCCESS;
}

static void close_modes(bsv_gpu_context *context) {
    bsv_sparse_product_close(((modes_state *)context)->product);
    free(((modes_state *)context)->searches);
}

/* Every item's arrays are aligned alike, so that cuSPARSE treats all in the same way. */
static int64_t padded(int64_t length) {
    return bsv_ceil_div(length, 32) * 32;
}

static void set_sizes(const bsv_problem *problem, bsv_mode_batch *batch) {
    const bsv_pattern *pattern = problem->pattern;
    batch->n = pattern->rows;
    batch->entries = pattern->count;
    batch->kept = (int)bsv_kept_vectors(problem->options.subset.stop);
    batch->most_size = (int)bsv_basis_vectors(problem->options.subset.stop);
    batch->pitch = padded(batch->n);
    batch->entry_pitch = padded(batch->entries);
    batch->work_pitch = padded((int64_t)batch->n + problem->analysis->tree.below_count);
    batch->options = problem->options;
    batch->hermitian_tolerance = bsv_hermitian_tolerance(problem);
    batch->most_residual = 0.9 * bsv_sparse_epsilons(pattern) * DBL_EPSILON;
}

static bsv_code lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                        bsv_error *error) {
    modes_state *state = (modes_state *)context;
    const bsv_pattern *pattern = context->problem->pattern;
    bsv_mode_batch *batch = &state->batch;
    set_sizes(context->problem, batch);
    const int64_t index = sizeof(int32_t), n = batch->n, m = batch->most_size;
    BSV_TRY(bsv_gpu_upload(context, pattern->row_start, (n + 1) * index, &batch->row_start, error));
    BSV_TRY(
        bsv_gpu_upload(context, pattern->column, batch->entries * index, &batch->column, error));
    BSV_TRY(bsv_gpu_upload(context, pattern->position, batch->entries * index, &batch->position,
                           error));
    BSV_TRY(bsv_frontal_lay_out(context, state->wide, 1, capacity, &batch->frontal, arena, error));
    /* The bytes of one number for each item. */
    const int64_t wide = capacity * bsv_type_size(state->wide),
                  real = capacity * (int64_t)sizeof(double);
    const int64_t basis = bsv_mul(m + BSV_MODE_BLOCK, batch->pitch);
    batch->frontal.values = bsv_arena_take(arena, batch->entries, wide);
    batch->frontal.is_wanted = batch->is_wanted = bsv_arena_take(arena, capacity, sizeof(bool));
    batch->searches = bsv_arena_take(arena, capacity, sizeof *batch->searches);
    batch->a = bsv_arena_take(arena, batch->entry_pitch, wide);
    batch->weighted = batch->basis = bsv_arena_take(arena, basis, wide);
    if (state->product) {
        batch->b = bsv_arena_take(arena, batch->entry_pitch, wide);
        batch->weighted = bsv_arena_take(arena, basis, wide);
    }
    batch->mass = bsv_arena_take(arena, n, real);
    batch->stiffness = bsv_arena_take(arena, n, real);
    batch->scale = bsv_arena_take(arena, n, real);
    batch->work = bsv_arena_take(arena, BSV_MODE_BLOCK * batch->work_pitch, wide);
    batch->parts = bsv_arena_take(arena, BSV_MODE_BLOCK * m, wide);
    batch->h = bsv_arena_take(arena, m * m, wide);
    batch->e = bsv_arena_take(arena, (int64_t)BSV_MODE_BLOCK * BSV_MODE_BLOCK, wide);
    batch->ritz = bsv_arena_take(arena, m * m, wide);
    batch->staged = bsv_arena_take(arena, (int64_t)BSV_MODE_STAGED_ROWS * batch->kept, wide);
    batch->turns = bsv_arena_take(arena, capacity * (m / 2), BSV_MODE_TURN_BYTES);
    batch->thetas = bsv_arena_take(arena, m, real);
    batch->errors = bsv_arena_take(arena, m, real);
    batch->order = bsv_arena_take(arena, capacity * m, sizeof *batch->order);
    batch->pairs = bsv_arena_take(arena, capacity * batch->kept, sizeof *batch->pairs);
    return BSV_SUCCESS;
}

/* The terms of a sweep may cancel by the inverse of the limit on rcond, before the item is retried
 * for that. So such a B needs the rest of the margin. */
static void bind(const bsv_problem *problem, const bsv_batch *items, bsv_mode_batch *batch) {
    const int64_t stored = problem->options.subset.stop - problem->options.subset.start;
    batch->count = items->count;
    batch->solving_threads =
        bsv_frontal_threads(&batch->frontal.tree, items->count * BSV_MODE_BLOCK);
    batch->stored_a = bsv_stored_operand(problem, items, 0, false).matrices;
    if (problem->operand_count > 1)
        batch->stored_b = bsv_stored_operand(problem, items, 1, false).matrices;
    batch->values = bsv_stored_result(problem, items, BSV_EIGH_VALUES, stored, 1);
    if (!problem->options.values_only)
        batch->eigenvectors = bsv_stored_result(problem, items, BSV_EIGH_VECTORS, batch->n, stored);
    batch->outcomes = bsv_outcomes_of(problem, items);
    if (problem->operands[1].has_term_sizes)
        batch->outcomes.least_rcond = bsv_retry_sweep_rcond(problem);
}

/* Writes B times the new block of each search that has `task` to `weighted`. */
static bsv_code weigh_blocks(const modes_state *state, bsv_mode_task task, bsv_error *error) {
    const bsv_mode_batch *batch = &state->batch;
    const int64_t size = bsv_type_size(state->wide);
    for (int64_t item = 0; state->product && item < batch->count; item++) {
        const bsv_mode_search *search = &state->searches[item];
        if (search->task != task)
            continue;
        const int64_t offset =
            (item * (batch->most_size + BSV_MODE_BLOCK) + search->size) * batch->pitch * size;
        const bsv_product_operands operands = {state->wide,
                                               batch->n,
                                               batch->entries,
                                               BSV_MODE_BLOCK,
                                               batch->pitch,
                                               batch->row_start,
                                               batch->column,
                                               (char *)batch->b + item * batch->entry_pitch * size,
                                               (char *)batch->basis + offset,
                                               (char *)batch->weighted + offset};
        BSV_TRY(bsv_sparse_multiply(state->product, &operands, error));
    }
    return BSV_SUCCESS;
}

static bsv_code queue_task(const modes_state *state, bsv_mode_task task, bsv_error *error) {
    const bsv_mode_batch *batch = &state->batch;
    cudaStream_t stream = state->context.stream;
    if (task == BSV_FACTOR_MATRIX) {
        CUDA_TRY(bsv_launch_fill_fronts, batch, stream);
        CUDA_TRY(bsv_launch_frontal_factor, &batch->frontal,
                 &state->context.problem->analysis->tree, state->wide, batch->count, stream);
        CUDA_TRY(bsv_launch_judge_factors, batch, stream);
    } else if (task == BSV_MEASURE_PAIRS) {
        CUDA_TRY(bsv_launch_measure_pairs, batch, stream);
    } else if (task == BSV_FIND_RITZ_PAIRS) {
        CUDA_TRY(bsv_launch_find_ritz_pairs, batch, stream);
    } else {
        CUDA_TRY(bsv_launch_project_block, batch, task, stream);
        BSV_TRY(weigh_blocks(state, task, error));
        CUDA_TRY(bsv_launch_normalize_block, batch, task, stream);
    }
    return BSV_SUCCESS;
}

static bsv_code run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    modes_state *state = (modes_state *)context;
    bsv_mode_batch *batch = &state->batch;
    bind(context->problem, items, batch);
    CUDA_TRY(bsv_launch_load_pencils, batch, context->stream);
    while (true) {
        CUDA_TRY(cudaMemcpyAsync, state->searches, batch->searches,
                 (size_t)batch->count * sizeof *batch->searches, cudaMemcpyDeviceToHost,
                 context->stream);
        CUDA_TRY(cudaStreamSynchronize, context->stream);
        bsv_mode_task task = BSV_SEARCH_ENDED;
        for (int64_t item = 0; item < batch->count; item++)
            task = (bsv_mode_task)bsv_min(task, state->searches[item].task);
        if (task == BSV_SEARCH_ENDED)
            return BSV_SUCCESS;
        BSV_TRY(queue_task(state, task, error));
    }
}

const bsv_gpu_implementation bsv_gpu_lowest_modes = {sizeof(modes_state), open_modes, close_modes,
                                                     lay_out, .run = run};
