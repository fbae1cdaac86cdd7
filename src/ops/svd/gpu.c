/* The GPU methods of svd. The method `fused` decomposes a small item in one kernel, and checks it
 * in another. The other methods run in stages: pack, factor, store and check. */
#include "linalg/gpu/factor.h"
#include "ops/svd/kernels.h"
#include "ops/svd/op.h"

static bsv_code run_svd(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const bsv_svd_batch items = {.type = problem->type,
                                 .m = (int)problem->operands[0].rows,
                                 .n = (int)problem->operands[0].columns,
                                 .column_major = problem->options.column_major,
                                 .phase = problem->options.phase,
                                 .count = batch->count,
                                 .a = batch->operands[0],
                                 .values = batch->results[BSV_SVD_S],
                                 .u = batch->results[BSV_SVD_U],
                                 .vh = batch->results[BSV_SVD_VH],
                                 .outcomes = bsv_outcomes_of(problem, batch)};
    CUDA_TRY(bsv_launch_svd, &items, context->stream);
    if (batch->residual)
        CUDA_TRY(bsv_launch_svd_check, &items, context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation fused = {
    .state_size = sizeof(bsv_gpu_context), .run = run_svd, .only_launches = true};

typedef struct {
    bsv_routines routines;
    bsv_staged_svd batch;
} svd_state;

static bsv_code svd_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                            bsv_error *error) {
    svd_state *state = (svd_state *)context;
    const bsv_problem *problem = context->problem;
    const bool vectors = !problem->options.values_only, checks = !problem->options.no_check;
    bsv_staged_svd *batch = &state->batch;
    batch->a = bsv_take_tall(problem, capacity, checks, arena);
    batch->is_wide = bsv_is_wide(problem);
    batch->phase = problem->options.phase;
    const int64_t rows = batch->a.matrices.rows, k = batch->a.matrices.columns;
    const int64_t checked = vectors && checks ? capacity : 0;
    batch->left = batch->a.matrices; /* the packed matrix is free when the check starts */
    batch->weighted = bsv_take_matrices(problem->type, rows, k, checked, arena);
    batch->products = bsv_take_matrices(problem->type, rows, k, checked, arena);
    batch->right = bsv_take_matrices(problem->type, k, k, checked, arena);
    batch->left_gram = bsv_take_matrices(problem->type, k, k, checked, arena);
    batch->right_gram = bsv_take_matrices(problem->type, k, k, checked, arena);
    return bsv_svd_lay_out(&state->routines, &batch->a, vectors, &batch->svd, arena, error);
}

/* Forms U S Vᴴ, UᴴU and VᴴV for the check, from the stored results of `count` items. */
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
    batch->outcomes = bsv_outcomes_of(problem, items);
    BSV_TRY(bsv_pack_tall(context, items, &batch->a, error));
    BSV_TRY(bsv_factor_svd(&state->routines, &batch->a, &batch->svd, NULL, error));
    CUDA_TRY(bsv_launch_store_svd, batch, context->stream);
    if (items->residual && batch->u.data)
        BSV_TRY(form_products(state, items->count, error));
    if (items->residual)
        CUDA_TRY(bsv_launch_check_svd, batch, context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation staged = {
    sizeof(svd_state), bsv_routines_open_for_variant, bsv_routines_close, svd_lay_out,
    svd_run,           .only_launches = true};

const bsv_gpu_method_entry bsv_svd_gpu_methods[] = {
    {"fused", false, &fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_svd_retry},
    {"block", false, &staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_svd_retry},
    {"cusolver", false, &staged, BSV_BY_VENDOR, .retry = bsv_launch_svd_retry},
    {0},
};
