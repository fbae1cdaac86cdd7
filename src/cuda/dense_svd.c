/* svd and lstsq of any size. What is decomposed is A, or for a wide one its adjoint. */
#include "cuda/kernels/staged.h"
#include "cuda/routines.h"
#include "ops/factors.h"
#include "ops/system.h"

static bool is_wide(const bsv_problem *problem) {
    return problem->operands[0].rows < problem->operands[0].columns;
}

static bsv_packed take_tall(const bsv_problem *problem, int64_t count, bool with_copy,
                            bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    return bsv_take_packed(problem->type, bsv_max(m, n), bsv_min(m, n), count, BSV_SCALE_WHOLE,
                           with_copy, arena);
}

static bsv_code pack_tall(const bsv_gpu_context *context, const bsv_batch *items,
                          bsv_packed *packed, bsv_error *error) {
    bsv_stored a = bsv_stored_operand(context->problem, items, 0, false);
    a.form = is_wide(context->problem) ? BSV_FORM_ADJOINT : BSV_FORM_GENERAL;
    packed->matrices.count = a.matrices.count;
    CUDA_TRY(bsv_launch_pack, &a, packed, NULL, context->stream);
    return BSV_SUCCESS;
}

typedef struct {
    bsv_routines routines;
    bsv_staged_svd batch;
} svd_state;

static bsv_code svd_carve(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                          bsv_error *error) {
    svd_state *state = (svd_state *)context;
    const bsv_problem *problem = context->problem;
    const bool vectors = !problem->options.values_only, checks = !problem->options.no_check;
    bsv_staged_svd *batch = &state->batch;
    batch->a = take_tall(problem, capacity, checks, arena);
    batch->is_wide = is_wide(problem);
    batch->phase = problem->options.phase;
    const int64_t rows = batch->a.matrices.rows, k = batch->a.matrices.columns;
    const int64_t checked = vectors && checks ? capacity : 0;
    batch->left = batch->a.matrices; /* which is free by then */
    batch->weighted = bsv_take_matrices(problem->type, rows, k, checked, arena);
    batch->products = bsv_take_matrices(problem->type, rows, k, checked, arena);
    batch->right = bsv_take_matrices(problem->type, k, k, checked, arena);
    batch->left_gram = bsv_take_matrices(problem->type, k, k, checked, arena);
    batch->right_gram = bsv_take_matrices(problem->type, k, k, checked, arena);
    return bsv_svd_carve(&state->routines, &batch->a, vectors, &batch->svd, arena, error);
}

static bsv_code form_products(svd_state *state, int64_t count, bsv_error *error) {
    const bsv_routines *routines = &state->routines;
    bsv_staged_svd *batch = &state->batch;
    batch->products.count = batch->left_gram.count = batch->right_gram.count = count;
    CUDA_TRY(bsv_launch_reload_svd, batch, routines->context.stream);
    BSV_TRY(bsv_multiply(routines, batch->weighted, BSV_FORM_GENERAL, batch->right,
                         BSV_FORM_ADJOINT, &batch->products, error));
    BSV_TRY(bsv_multiply(routines, batch->left, BSV_FORM_ADJOINT, batch->left, BSV_FORM_GENERAL,
                         &batch->left_gram, error));
    return bsv_multiply(routines, batch->right, BSV_FORM_ADJOINT, batch->right, BSV_FORM_GENERAL,
                        &batch->right_gram, error);
}

static bsv_code svd_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    svd_state *state = (svd_state *)context;
    const bsv_problem *problem = context->problem;
    bsv_staged_svd *batch = &state->batch;
    const int64_t k = batch->a.matrices.columns;
    batch->stored = bsv_stored_operand(problem, items, 0, false).matrices;
    batch->values = items->results[BSV_SVD_S];
    batch->u = bsv_stored_result(problem, items, BSV_SVD_U, problem->operands[0].rows, k);
    batch->vh = bsv_stored_result(problem, items, BSV_SVD_VH, k, problem->operands[0].columns);
    batch->verdicts = bsv_verdicts_of(problem, items);
    BSV_TRY(pack_tall(context, items, &batch->a, error));
    BSV_TRY(bsv_factor_svd(&state->routines, &batch->a, &batch->svd, NULL, error));
    CUDA_TRY(bsv_launch_store_svd, batch, context->stream);
    if (items->residual && batch->u.data)
        BSV_TRY(form_products(state, items->count, error));
    if (items->residual)
        CUDA_TRY(bsv_launch_check_svd, batch, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_method bsv_gpu_svd_staged = {sizeof(svd_state), bsv_routines_open_for_check,
                                           bsv_routines_close, svd_carve, svd_run};

typedef struct {
    bsv_routines routines;
    bsv_staged_lstsq batch;
} lstsq_state;

static bsv_code lstsq_open(bsv_gpu_context *context, bsv_error *error) {
    return bsv_routines_open((bsv_routines *)context, bsv_libraries_for(context, false), error);
}

static bsv_code lstsq_carve(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                            bsv_error *error) {
    lstsq_state *state = (lstsq_state *)context;
    const bsv_problem *problem = context->problem;
    const int64_t matrices = bsv_matrices_among(problem, 0, capacity);
    const int64_t sides = bsv_mul(capacity, problem->operands[1].columns);
    bsv_staged_lstsq *batch = &state->batch;
    batch->a = take_tall(problem, matrices, false, arena);
    const int64_t rows = batch->a.matrices.rows, k = batch->a.matrices.columns;
    batch->rcond = problem->options.rcond;
    batch->scales_for_rank = problem->options.scales_for_rank;
    batch->vectors = bsv_take_matrices(problem->type, rows + k, 1, sides, arena).data;
    batch->errors = bsv_arena_take(arena, sides, sizeof *batch->errors);
    if (context->variant != BSV_BY_VENDOR) {
        batch->has_full_rank = bsv_arena_take(arena, matrices, 1);
        batch->qr = bsv_take_matrices(problem->type, rows, k, matrices, arena);
        batch->qr_scratch = bsv_take_matrices(problem->type, rows, k, matrices, arena).data;
        batch->reflections =
            bsv_take_matrices(problem->type, BSV_REFLECTION_ELEMENTS, k, matrices, arena).data;
    }
    return bsv_svd_carve(&state->routines, &batch->a, true, &batch->svd, arena, error);
}

static bsv_code lstsq_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    lstsq_state *state = (lstsq_state *)context;
    const bsv_problem *problem = context->problem;
    bsv_staged_lstsq *batch = &state->batch;
    batch->stored = bsv_stored_operand(problem, items, 0, false).matrices;
    batch->b = bsv_stored_operand(problem, items, 1, false).matrices;
    batch->x =
        bsv_stored_result(problem, items, BSV_SYSTEM_X, batch->stored.columns, batch->b.columns);
    batch->rank = items->results[BSV_LSTSQ_RANK];
    batch->verdicts = bsv_verdicts_of(problem, items);
    batch->qr.count = batch->stored.count;
    if (!context->is_factored) {
        BSV_TRY(pack_tall(context, items, &batch->a, error));
        if (batch->has_full_rank)
            CUDA_TRY(bsv_launch_block_qr, batch, context->stream);
        BSV_TRY(
            bsv_factor_svd(&state->routines, &batch->a, &batch->svd, batch->has_full_rank, error));
    }
    context->is_factored = problem->operands[0].is_shared;
    CUDA_TRY(bsv_launch_least_squares, batch, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_method bsv_gpu_lstsq_staged = {sizeof(lstsq_state), lstsq_open, bsv_routines_close,
                                             lstsq_carve, lstsq_run};
