#include "linalg/gpu/sparse_state.h"

#include "cuda/arrays.h"
#include "linalg/gpu/frontal_layout.h"
#include "linalg/system.h"

/* A problem without a b solves for one probe. */
static int64_t rhs_count_of(const bsv_problem *problem) {
    return problem->operand_count > 1 ? problem->operands[1].columns : 1;
}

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
    batch->line_lanes = (int)bsv_max(batch->line_lanes, 1);
    batch->rhs_count = rhs_count_of(problem);
    const int64_t size = bsv_type_size(problem->type), lanes = batch->lanes;
    const int64_t rhs_count = bsv_mul(bsv_ceil_div(bsv_mul(items, batch->rhs_count), lanes), lanes);
    matrices = bsv_ceil_div(matrices, lanes) * lanes;
    batch->factors = bsv_arena_take(arena, bsv_mul(matrices, batch->slots), size);
    batch->scales = bsv_arena_take(arena, matrices * (batch->rows + batch->columns),
                                   bsv_type_size(bsv_type_real(problem->type)));
    batch->properties = bsv_arena_take(arena, matrices, sizeof *batch->properties);
    const int64_t length = (int64_t)batch->rows + batch->frontal.tree.below_count;
    batch->vectors = bsv_arena_take(arena, bsv_mul(rhs_count, length), size);
    batch->estimate_vectors = bsv_arena_take(arena, bsv_mul(matrices, length), size);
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
    bound->a = bound->hermitian ? bound->hermitian : batch->operands[0];
    bound->given_a = batch->operands[0];
    bound->hermitian_tolerance = bsv_hermitian_tolerance(problem);
    bound->logdet = problem->options.with_logdet ? batch->results[BSV_SYSTEM_LOGDET] : NULL;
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

int bsv_line_lanes(const bsv_pattern *pattern) {
    enum { MOST_LANES = 8, LEAST_ENTRIES_PER_LANE = 4 };
    int lanes = MOST_LANES;
    while (lanes > 1 && lanes * LEAST_ENTRIES_PER_LANE > pattern->count / pattern->rows)
        lanes /= 2;
    return lanes;
}

int bsv_sparse_threads(int64_t rows) {
    int threads = 32;
    while (threads < 1024 && threads <= rows / 2)
        threads *= 2;
    return threads;
}

/* Chooses the threads of a thread block, and its `lanes`: the number of systems that it serves at
 * once (see cuda/device/team.cuh). More lanes make better use of each cache line, as long as every
 * multiprocessor still gets a thread block. Few thread blocks get more threads, as long as all
 * still run at once. The results do not depend on the choice. The limits were measured with
 * bench_sparse. */
static void choose_team(int64_t rhs_count, bsv_sparse_batch *batch) {
    enum { ENOUGH_BLOCKS = 128, RESIDENT_THREADS = 1 << 17 };
    batch->lanes = 32;
    while (batch->lanes > 1 && rhs_count / batch->lanes < ENOUGH_BLOCKS)
        batch->lanes /= 2;
    const int64_t slots = batch->slots;
    if (slots < 2000)
        batch->threads = 128;
    else if (slots < 50000)
        batch->threads = 256;
    else if (slots < 500000)
        batch->threads = 512;
    else
        batch->threads = 1024;
    while (batch->threads < 1024 && batch->threads < slots / 8 &&
           2 * (rhs_count / batch->lanes) * batch->threads <= RESIDENT_THREADS)
        batch->threads *= 2;
}

static bsv_code upload_steps(const bsv_gpu_context *context, const bsv_steps *host,
                             bsv_steps *device, bsv_error *error) {
    *device = *host;
    BSV_TRY(bsv_gpu_upload(context, host->level_start,
                           (host->levels + 1) * (int64_t)sizeof(int32_t), &device->level_start,
                           error));
    BSV_TRY(bsv_gpu_upload(context, host->tasks, host->task_count * (int64_t)sizeof(bsv_task),
                           &device->tasks, error));
    return bsv_gpu_upload(context, host->terms, host->term_count * (int64_t)sizeof(bsv_term),
                          &device->terms, error);
}

bsv_code bsv_sparse_lu_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                               bsv_error *error) {
    bsv_sparse_state *state = (bsv_sparse_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_lu_program *program = &problem->analysis->program;
    bsv_sparse_batch *batch = &state->batch;
    if (!program->slot) /* the analysis stopped at the memory limit, and built no program */
        return BSV_FAIL(error, BSV_NO_MEMORY,
                        "the factors of this pattern need more memory than there is");
    batch->slots = program->slots;
    choose_team(bsv_mul(capacity, rhs_count_of(problem)), batch);
    BSV_TRY(bsv_sparse_lay_out(state, bsv_matrices_among(problem, 0, capacity), capacity, arena,
                               error));
    const int64_t index = sizeof(int32_t);
    BSV_TRY(bsv_gpu_upload(context, program->slot, problem->pattern->count * index, &batch->slot,
                           error));
    BSV_TRY(
        bsv_gpu_upload(context, program->row_place, batch->rows * index, &batch->row_place, error));
    BSV_TRY(bsv_gpu_upload(context, program->column_place, batch->rows * index,
                           &batch->column_place, error));
    for (int i = 0; i < BSV_STEPS_COUNT; i++)
        BSV_TRY(upload_steps(context, &program->steps[i], &batch->steps[i], error));
    return BSV_SUCCESS;
}

bsv_code bsv_sparse_frontal_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                                    bsv_error *error) {
    bsv_sparse_state *state = (bsv_sparse_state *)context;
    const bsv_problem *problem = context->problem;
    bsv_sparse_batch *batch = &state->batch;
    bsv_frontal_batch *frontal = &batch->frontal;
    const int64_t matrices = bsv_matrices_among(problem, 0, capacity);
    const bool is_hermitian = problem->analysis->is_hermitian;
    BSV_TRY(bsv_frontal_lay_out(context, problem->type, is_hermitian ? 1 : 2, matrices, frontal,
                                arena, error));
    batch->slots = problem->pattern->count;
    if (is_hermitian) {
        batch->hermitian =
            bsv_arena_take(arena, bsv_mul(matrices, batch->slots), bsv_type_size(problem->type));
        batch->log_determinants = bsv_arena_take(arena, matrices, sizeof(double));
    }
    batch->slot = frontal->tree.slot;
    batch->row_place = frontal->tree.row_place;
    batch->column_place = frontal->tree.column_place;
    batch->lanes = 1;
    batch->line_lanes = bsv_line_lanes(problem->pattern);
    batch->threads = bsv_frontal_threads(&frontal->tree, bsv_mul(capacity, rhs_count_of(problem)));
    BSV_TRY(bsv_sparse_lay_out(state, matrices, capacity, arena, error));
    frontal->values = batch->factors;
    return BSV_SUCCESS;
}

bsv_code bsv_sparse_factor(const bsv_sparse_state *state, bsv_error *error) {
    const bsv_sparse_batch *batch = &state->batch;
    cudaStream_t stream = state->context.stream;
    CUDA_TRY(bsv_launch_sparse_prepare, batch, stream);
    if (batch->frontal.halves == 0)
        CUDA_TRY(bsv_launch_sparse_factor, batch, stream);
    else
        CUDA_TRY(bsv_launch_frontal_factor, &batch->frontal,
                 &state->context.problem->analysis->tree, batch->type, batch->matrices, stream);
    if (batch->frontal.halves == 1)
        CUDA_TRY(bsv_launch_judge_pivots, batch, stream);
    return BSV_SUCCESS;
}
