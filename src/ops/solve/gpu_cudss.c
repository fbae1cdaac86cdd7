/* cuDSS factors the scaled matrices, whose rows have been matched (sparse/front_pivots.h), and does
 * the solves. Our kernels do all else, as for the other methods (linalg/gpu/sparse_solving.cuh). */
#include "ops/solve/gpu_cudss.h"

#include <limits.h>
#include <stdlib.h>

#include "core/refinement.h"
#include "cuda/arrays.h"
#include "cuda/vendor/cudss.h"
#include "linalg/cudss_memory.h"
#include "linalg/gpu/sparse_state.h"
#include "sparse/front_pivots.h"

typedef struct {
    bsv_sparse_state sparse;
    bsv_pattern moved;       /* the pattern that cuDSS sees, on the host */
    int32_t *slot, *natural; /* the host's copies of the batch's `slot` and `column_place` */
    /* Its analysis is for a number of matrices. A smaller batch is filled up with zeros. */
    bsv_cudss *cudss;
    bsv_cudss_matrices matrices;
    void *scratch; /* as large as the vectors */
    bool *goes_on; /* on the GPU */
} cudss_state;

static bsv_code open_cudss(bsv_gpu_context *context, bsv_error *error) {
    cudss_state *state = (cudss_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_pattern *pattern = problem->pattern;
    const int32_t *moved = problem->analysis->moved_rows;
    BSV_TRY(bsv_cudss_load(&(bsv_text){""}, error));
    /* Its indices have 32 bits, so the numbers of all items together are kept within those. */
    int64_t most = INT_MAX / bsv_mul(pattern->rows, problem->operands[1].columns);
    if (!problem->operands[0].is_shared)
        most = bsv_min(most, INT_MAX / bsv_cudss_factor_numbers(problem));
    context->max_items = bsv_clamp(most, 1, context->max_items);
    BSV_TRY(bsv_move_rows(pattern, moved, &state->moved, error));
    state->slot = bsv_indices(pattern->count);
    state->natural = bsv_indices(pattern->rows);
    if (!state->slot || !state->natural)
        return BSV_OUT_OF_MEMORY(error);
    for (int32_t i = 0; i < pattern->rows; i++) {
        state->natural[i] = i;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            state->slot[at] = state->moved.row_start[moved[i]] + at - pattern->row_start[i];
    }
    return BSV_SUCCESS;
}

static void close_cudss(bsv_gpu_context *context) {
    cudss_state *state = (cudss_state *)context;
    bsv_cudss_close(state->cudss);
    bsv_pattern_free(&state->moved);
    free(state->slot);
    free(state->natural);
}

static bsv_code lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                        bsv_error *error) {
    cudss_state *state = (cudss_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_pattern *moved = &state->moved;
    bsv_sparse_batch *batch = &state->sparse.batch;
    bsv_cudss_matrices *a = &state->matrices;
    const int64_t matrices = bsv_matrices_among(problem, 0, capacity);
    batch->slots = moved->count;
    batch->lanes = 1;
    batch->line_lanes = bsv_line_lanes(problem->pattern);
    batch->threads = bsv_sparse_threads(moved->rows / 4);
    BSV_TRY(bsv_sparse_lay_out(&state->sparse, matrices, capacity, arena, error));
    const int64_t index = sizeof(int32_t), rows = moved->rows * index;
    BSV_TRY(bsv_gpu_upload(context, state->slot, moved->count * index, &batch->slot, error));
    BSV_TRY(bsv_gpu_upload(context, problem->analysis->moved_rows, rows, &batch->row_place, error));
    BSV_TRY(bsv_gpu_upload(context, state->natural, rows, &batch->column_place, error));
    BSV_TRY(bsv_gpu_upload(context, moved->row_start, rows + index, &a->row_start, error));
    BSV_TRY(bsv_gpu_upload(context, moved->column, moved->count * index, &a->column, error));
    const int64_t vectors = bsv_mul(capacity, batch->rhs_count);
    batch->progress = bsv_arena_take(arena, vectors, sizeof *batch->progress);
    state->scratch =
        bsv_arena_take(arena, bsv_mul(vectors, moved->rows), bsv_type_size(batch->type));
    state->goes_on = bsv_arena_take(arena, 1, sizeof *state->goes_on);
    a->type = batch->type;
    a->n = moved->rows;
    a->entries = moved->count;
    a->values = batch->factors;
    context->library_bytes = bsv_cudss_bytes(problem, matrices);
    return BSV_SUCCESS;
}

static bsv_code factor(cudss_state *state, bsv_error *error) {
    const bsv_sparse_batch *batch = &state->sparse.batch;
    cudaStream_t stream = state->sparse.context.stream;
    bsv_cudss_matrices *a = &state->matrices;
    const int64_t bytes = a->entries * bsv_type_size(a->type);
    CUDA_TRY(bsv_launch_sparse_prepare, batch, stream);
    if (batch->matrices > a->count) {
        CUDA_TRY(cudaStreamSynchronize, stream);
        bsv_cudss_close(state->cudss);
        a->count = (int32_t)batch->matrices;
        BSV_TRY(bsv_cudss_open(a, stream, &state->cudss, error));
    }
    CUDA_TRY(cudaMemsetAsync, (char *)a->values + batch->matrices * bytes, 0,
             (size_t)((a->count - batch->matrices) * bytes), stream);
    return bsv_cudss_factor(state->cudss, error);
}

static bsv_code estimate(const cudss_state *state, bsv_error *error) {
    enum { SOLVES = 3, TRANSPOSED = 1 };
    const bsv_sparse_batch *batch = &state->sparse.batch;
    for (int step = 0; step <= SOLVES; step++) {
        CUDA_TRY(bsv_launch_estimate_step, batch, step, state->sparse.context.stream);
        if (step < SOLVES)
            BSV_TRY(bsv_cudss_solve(state->cudss, step == TRANSPOSED, 1, batch->estimate_vectors,
                                    state->scratch, error));
    }
    return BSV_SUCCESS;
}

static bsv_code refine(const cudss_state *state, bsv_error *error) {
    const bsv_sparse_batch *batch = &state->sparse.batch;
    cudaStream_t stream = state->sparse.context.stream;
    const int64_t columns = batch->items / batch->matrices * batch->rhs_count;
    CUDA_TRY(bsv_launch_refinement_step, batch, 0, state->goes_on, stream);
    bool goes_on = true;
    for (int step = 0; step <= BSV_MAX_REFINEMENTS && goes_on; step++) {
        BSV_TRY(
            bsv_cudss_solve(state->cudss, false, columns, batch->vectors, state->scratch, error));
        CUDA_TRY(cudaMemsetAsync, state->goes_on, 0, sizeof goes_on, stream);
        CUDA_TRY(bsv_launch_refinement_step, batch, step + 1, state->goes_on, stream);
        CUDA_TRY(cudaMemcpyAsync, &goes_on, state->goes_on, sizeof goes_on, cudaMemcpyDeviceToHost,
                 stream);
        CUDA_TRY(cudaStreamSynchronize, stream);
    }
    return BSV_SUCCESS;
}

static bsv_code run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    cudss_state *state = (cudss_state *)context;
    const bsv_problem *problem = context->problem;
    bsv_sparse_bind(&state->sparse, items, bsv_matrices_among(problem, 0, items->count));
    if (!context->is_factored) {
        BSV_TRY(factor(state, error));
        if (!problem->options.no_check)
            BSV_TRY(estimate(state, error));
        context->is_factored = problem->operands[0].is_shared;
    }
    BSV_TRY(refine(state, error));
    CUDA_TRY(bsv_launch_sparse_conclude, &state->sparse.batch, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_implementation bsv_gpu_solve_by_cudss = {sizeof(cudss_state), open_cudss, close_cudss,
                                                       lay_out, .run = run};
