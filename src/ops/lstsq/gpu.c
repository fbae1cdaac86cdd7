/* The GPU methods of lstsq. The methods `fused` and `jacobi` are one kernel each. The other dense
 * methods factor A, or the adjoint of a wide A, so that the matrix is never wide. The method
 * `block` tries QR first, and computes the SVD only of the matrices that QR does not prove to have
 * full rank. The method `cusolver` always computes the SVD. */
#include "linalg/gpu/factor.h"
#include "linalg/gpu/system.h"
#include "linalg/system.h"
#include "ops/lstsq/kernels.h"

static bsv_code run_kernel(bsv_lstsq_launcher *launch, const bsv_gpu_context *context,
                           const bsv_batch *items, bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const bsv_fused_lstsq batch = {.a = bsv_stored_operand(problem, items, 0, false).matrices,
                                   .b = bsv_stored_operand(problem, items, 1, false).matrices,
                                   .x = bsv_stored_result(problem, items, BSV_SYSTEM_X,
                                                          problem->operands[0].columns,
                                                          problem->operands[1].columns),
                                   .rcond = problem->options.rcond,
                                   .scales_for_rank = problem->options.scales_for_rank,
                                   .rank = items->results[problem->rank_result],
                                   .outcomes = bsv_outcomes_of(problem, items)};
    CUDA_TRY(launch, &batch, context->stream);
    return BSV_SUCCESS;
}

static bsv_code fused_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    return run_kernel(bsv_launch_fused_lstsq, context, items, error);
}

static bsv_code jacobi_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    return run_kernel(bsv_launch_jacobi_lstsq, context, items, error);
}

static const bsv_gpu_implementation jacobi = {
    .state_size = sizeof(bsv_gpu_context), .run = jacobi_run, .only_launches = true};
static const bsv_gpu_implementation fused = {
    .state_size = sizeof(bsv_gpu_context), .run = fused_run, .only_launches = true};

typedef struct {
    bsv_routines routines;
    bsv_staged_lstsq batch;
} lstsq_state;

static bsv_code lstsq_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                              bsv_error *error) {
    lstsq_state *state = (lstsq_state *)context;
    const bsv_problem *problem = context->problem;
    const int64_t matrices = bsv_matrices_among(problem, 0, capacity);
    const int64_t rhs_count = bsv_mul(capacity, problem->operands[1].columns);
    bsv_staged_lstsq *batch = &state->batch;
    batch->a = bsv_take_tall(problem, matrices, false, arena);
    const int64_t rows = batch->a.matrices.rows, k = batch->a.matrices.columns;
    batch->rcond = problem->options.rcond;
    batch->scales_for_rank = problem->options.scales_for_rank;
    batch->vectors = bsv_take_matrices(problem->type, rows + k, 1, rhs_count, arena).data;
    batch->errors = bsv_arena_take(arena, rhs_count, sizeof *batch->errors);
    if (context->variant != BSV_BY_VENDOR) {
        batch->has_full_rank = bsv_arena_take(arena, matrices, 1);
        batch->qr = bsv_take_matrices(problem->type, rows, k, matrices, arena);
        batch->qr_scratch = bsv_take_matrices(problem->type, rows, k, matrices, arena).data;
        batch->reflections =
            bsv_take_matrices(problem->type, BSV_REFLECTION_ELEMENTS, k, matrices, arena).data;
    }
    return bsv_svd_lay_out(&state->routines, &batch->a, true, &batch->svd, arena, error);
}

static bsv_code lstsq_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    lstsq_state *state = (lstsq_state *)context;
    const bsv_problem *problem = context->problem;
    bsv_staged_lstsq *batch = &state->batch;
    batch->stored = bsv_stored_operand(problem, items, 0, false).matrices;
    batch->b = bsv_stored_operand(problem, items, 1, false).matrices;
    batch->x =
        bsv_stored_result(problem, items, BSV_SYSTEM_X, batch->stored.columns, batch->b.columns);
    batch->rank = items->results[problem->rank_result];
    batch->outcomes = bsv_outcomes_of(problem, items);
    batch->qr.count = batch->stored.count;
    if (!context->is_factored) {
        BSV_TRY(bsv_pack_tall(context, items, &batch->a, error));
        if (batch->has_full_rank)
            CUDA_TRY(bsv_launch_block_qr, batch, context->stream);
        if (batch->has_full_rank && batch->a.matrices.rows <= BSV_FUSED_MAX_SIZE)
            CUDA_TRY(bsv_launch_small_svd, batch, context->stream);
        else
            BSV_TRY(bsv_factor_svd(&state->routines, &batch->a, &batch->svd, batch->has_full_rank,
                                   error));
    }
    context->is_factored = problem->operands[0].is_shared;
    CUDA_TRY(bsv_launch_least_squares, batch, context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation staged = {sizeof(lstsq_state), bsv_routines_open_for_variant,
                                              bsv_routines_close,  lstsq_lay_out,
                                              lstsq_run,           .only_launches = true};

const bsv_gpu_method_entry bsv_lstsq_gpu_methods[] = {
    {"fused", false, &fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_lstsq_retry},
    {"jacobi", false, &jacobi, BSV_BY_OWN_KERNELS, .retry = bsv_launch_lstsq_retry},
    {"block", false, &staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_lstsq_retry},
    {"cusolver", false, &staged, BSV_BY_VENDOR, .retry = bsv_launch_lstsq_retry},
#if BSV_WITH_CSRQR
    {"qr", true, &bsv_gpu_sparse_qr, BSV_BY_VENDOR, .retry = NULL},
#endif
    {0},
};
