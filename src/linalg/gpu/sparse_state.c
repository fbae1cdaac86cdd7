#include "linalg/gpu/sparse_state.h"

#include "linalg/system.h"

static bsv_code upload_pattern(bsv_sparse_state *state, bsv_error *error) {
    const bsv_gpu_context *context = &state->context;
    const bsv_pattern *pattern = context->problem->pattern;
    bsv_sparse_batch *batch = &state->batch;
    const int64_t index = sizeof(int32_t), entries = pattern->count * index;
    batch->rows = pattern->rows;
    batch->columns = pattern->columns;
    BSV_TRY(bsv_gpu_upload(context, pattern->row_start, (pattern->rows + 1) * index,
                           &batch->row_start, error));
    BSV_TRY(bsv_gpu_upload(context, pattern->column_start, (pattern->columns + 1) * index,
                           &batch->column_start, error));
    BSV_TRY(bsv_gpu_upload(context, pattern->column, entries, &batch->column, error));
    BSV_TRY(bsv_gpu_upload(context, pattern->row, entries, &batch->row, error));
    return bsv_gpu_upload(context, pattern->position, entries, &batch->position, error);
}

bsv_code bsv_sparse_lay_out(bsv_sparse_state *state, int64_t matrices, int64_t items,
                            bsv_arena *arena, bsv_error *error) {
    const bsv_problem *problem = state->context.problem;
    bsv_sparse_batch *batch = &state->batch;
    BSV_TRY(upload_pattern(state, error));
    batch->type = problem->type;
    batch->rhs_count = problem->operands[1].columns;
    const int64_t size = bsv_type_size(problem->type), lanes = batch->lanes;
    const int64_t rhs_count = bsv_mul(bsv_ceil_div(bsv_mul(items, batch->rhs_count), lanes), lanes);
    matrices = bsv_ceil_div(matrices, lanes) * lanes;
    batch->factors = bsv_arena_take(arena, bsv_mul(matrices, batch->slots), size);
    batch->scales = bsv_arena_take(arena, matrices * (batch->rows + batch->columns),
                                   bsv_type_size(bsv_type_real(problem->type)));
    batch->properties = bsv_arena_take(arena, matrices, sizeof *batch->properties);
    batch->vectors = bsv_arena_take(arena, bsv_mul(rhs_count, batch->rows), size);
    batch->errors = bsv_arena_take(arena, rhs_count, sizeof *batch->errors);
    return BSV_SUCCESS;
}

void bsv_sparse_bind(bsv_sparse_state *state, const bsv_batch *batch, int64_t matrices) {
    const bsv_problem *problem = state->context.problem;
    const bsv_operand *operands = problem->operands;
    bsv_sparse_batch *bound = &state->batch;
    bound->items = batch->count;
    bound->matrices = matrices;
    bound->column_major = problem->options.column_major;
    bound->a = batch->operands[0];
    bound->b = batch->operands[1];
    bound->a_stride = operands[0].is_shared ? 0 : operands[0].elements;
    bound->b_stride = operands[1].is_shared ? 0 : operands[1].elements;
    bound->x = batch->results[BSV_SYSTEM_X];
    bound->rank = bsv_has_rank(problem) ? batch->results[problem->rank_result] : NULL;
    bound->rcond = bsv_batch_rcond(problem, batch);
    bound->tolerance = problem->options.tolerance;
    bound->componentwise_limit = bsv_sparse_componentwise_limit(problem);
    bound->least_rcond = bsv_retry_rcond(problem);
    bound->status = batch->status;
    bound->residual = batch->residual;
}

int bsv_sparse_threads(int64_t rows) {
    int threads = 32;
    while (threads < 1024 && threads <= rows / 2)
        threads *= 2;
    return threads;
}
