/* The GPU methods of slogdet. They scale and factor A as the methods of `solve` do. */
#include <stdlib.h>

#include "linalg/gpu/sparse_state.h"
#include "linalg/gpu/system.h"
#include "ops/slogdet/kernels.h"
#include "ops/slogdet/op.h"

static bsv_code lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                        bsv_error *error) {
    return bsv_staged_system_lay_out((bsv_staged_system *)context, capacity, 1, arena, error);
}

static bsv_code run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    bsv_staged_system *state = (bsv_staged_system *)context;
    state->batch.y.count = items->count;
    state->batch.outcomes = bsv_outcomes_of(context->problem, items);
    BSV_TRY(bsv_staged_system_factor(state, items, error));
    CUDA_TRY(bsv_launch_store_determinants, &state->batch, items->results[BSV_SLOGDET_SIGN],
             items->results[BSV_SLOGDET_LOGABSDET], context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation staged = {
    sizeof(bsv_staged_system), bsv_routines_open_for_variant, bsv_routines_close, lay_out, run,
    .only_launches = true};

static bsv_code fused_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const bsv_solve_batch batch = {.a = bsv_small_operand(problem, items, 0),
                                   .assume = problem->options.assume,
                                   .x = items->results[BSV_SLOGDET_SIGN],
                                   .outcomes = bsv_outcomes_of(problem, items)};
    CUDA_TRY(bsv_launch_small_determinants, &batch, items->results[BSV_SLOGDET_LOGABSDET],
             context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation fused = {
    .state_size = sizeof(bsv_gpu_context), .run = fused_run, .only_launches = true};

typedef struct {
    bsv_sparse_state sparse;
    bool is_odd; /* the permutation of the rows and that of the columns together */
} lu_state;

/* The places are NULL if the analysis has stopped early, and the method is then refused. */
static bsv_code find_parity(bsv_gpu_context *context, const int32_t *row_place,
                            const int32_t *column_place, bsv_error *error) {
    const int32_t n = row_place ? context->problem->pattern->rows : 0;
    int32_t *work = bsv_indices(n);
    if (!work)
        return BSV_OUT_OF_MEMORY(error);
    ((lu_state *)context)->is_odd = n > 0 && bsv_is_odd_permutation(n, row_place, work) !=
                                                 bsv_is_odd_permutation(n, column_place, work);
    free(work);
    return BSV_SUCCESS;
}

static bsv_code open_lu(bsv_gpu_context *context, bsv_error *error) {
    const bsv_lu_program *program = &context->problem->analysis->program;
    return find_parity(context, program->slot ? program->row_place : NULL, program->column_place,
                       error);
}

static bsv_code open_frontal(bsv_gpu_context *context, bsv_error *error) {
    const bsv_front_tree *tree = &context->problem->analysis->tree;
    return find_parity(context, tree->row_place, tree->column_place, error);
}

static bsv_code run_lu(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    lu_state *state = (lu_state *)context;
    const bsv_sparse_batch *batch = &state->sparse.batch;
    bsv_sparse_bind(&state->sparse, items, items->count);
    BSV_TRY(bsv_sparse_factor(&state->sparse, error));
    if (items->residual)
        CUDA_TRY(bsv_launch_sparse_solve, batch, true, false, context->stream);
    CUDA_TRY(bsv_launch_sparse_determinants, batch, state->is_odd,
             items->results[BSV_SLOGDET_LOGABSDET], context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation sparse_lu = {sizeof(lu_state), open_lu,
                                                 .lay_out = bsv_sparse_lu_lay_out, .run = run_lu};
static const bsv_gpu_implementation frontal = {
    sizeof(lu_state), open_frontal, .lay_out = bsv_sparse_frontal_lay_out, .run = run_lu};

const bsv_gpu_method_entry bsv_slogdet_gpu_methods[] = {
    {"lu", true, &sparse_lu, BSV_BY_OWN_KERNELS, .retry = NULL},
    {"frontal", true, &frontal, BSV_BY_OWN_KERNELS, .retry = NULL},
    {"fused", false, &fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_slogdet_retry},
    {"block", false, &staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_slogdet_retry},
    {"cusolver", false, &staged, BSV_BY_VENDOR, .retry = bsv_launch_slogdet_retry},
    {0},
};
