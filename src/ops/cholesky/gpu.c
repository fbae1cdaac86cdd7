/* The GPU methods of cholesky. Our own are one kernel up to n = 64, or two for the smallest items.
 * Larger items, and those of the method `cusolver`, go in stages: pack, factor, store and check. */
#include "linalg/gpu/factor.h"
#include "ops/cholesky/kernels.h"
#include "ops/cholesky/op.h"

static bsv_code run_on_grid(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const int64_t n = problem->operands[0].rows;
    const bsv_grid_cholesky batch = {bsv_stored_operand(problem, items, 0, true),
                                     bsv_stored_result(problem, items, BSV_CHOLESKY_L, n, n),
                                     items->results[BSV_CHOLESKY_LOGDET],
                                     bsv_outcomes_of(problem, items)};
    CUDA_TRY(bsv_launch_grid_cholesky, &batch, context->stream);
    return BSV_SUCCESS;
}

static bsv_code run_cholesky(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    if (batch->residual && context->problem->operands[0].rows > BSV_CHOLESKY_CHECK_MAX_SIZE)
        return run_on_grid(context, batch, error);
    const bsv_cholesky_batch items = {
        bsv_small_operand(context->problem, batch, 0), batch->results[BSV_CHOLESKY_L],
        batch->results[BSV_CHOLESKY_LOGDET], bsv_outcomes_of(context->problem, batch)};
    CUDA_TRY(bsv_launch_cholesky, &items, context->stream);
    if (batch->residual)
        CUDA_TRY(bsv_launch_cholesky_check, &items, context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation fused = {
    .state_size = sizeof(bsv_gpu_context), .run = run_cholesky, .only_launches = true};

typedef struct {
    bsv_routines routines;
    bsv_staged_cholesky batch;
} cholesky_state;

static bool fits_grid(const bsv_gpu_context *context) {
    return context->variant == BSV_BY_OWN_KERNELS &&
           context->problem->operands[0].rows <= BSV_GRID_CHOLESKY_MAX_SIZE;
}

static bsv_code cholesky_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                                 bsv_error *error) {
    if (fits_grid(context))
        return BSV_SUCCESS;
    cholesky_state *state = (cholesky_state *)context;
    const bsv_problem *problem = context->problem;
    const int64_t n = problem->operands[0].rows;
    const bool checks = !problem->options.no_check;
    state->batch.a =
        bsv_take_packed(problem->type, n, n, capacity, BSV_SCALE_DIAGONAL, checks, arena);
    state->batch.products = bsv_take_matrices(problem->type, n, n, checks ? capacity : 0, arena);
    bsv_addresses_lay_out(&state->routines, capacity, arena);
    return bsv_cholesky_lay_out(&state->routines, &state->batch.a, arena, error);
}

static bsv_code cholesky_run(bsv_gpu_context *context, const bsv_batch *items, bsv_error *error) {
    if (fits_grid(context))
        return run_on_grid(context, items, error);
    cholesky_state *state = (cholesky_state *)context;
    const bsv_problem *problem = context->problem;
    const bsv_stored a = bsv_stored_operand(problem, items, 0, true);
    bsv_staged_cholesky *batch = &state->batch;
    batch->a.matrices.count = batch->products.count = items->count;
    batch->factor =
        bsv_stored_result(problem, items, BSV_CHOLESKY_L, a.matrices.rows, a.matrices.rows);
    batch->logdet = items->results[BSV_CHOLESKY_LOGDET];
    batch->outcomes = bsv_outcomes_of(problem, items);
    CUDA_TRY(bsv_launch_pack, &a, &batch->a, NULL, context->stream);
    BSV_TRY(bsv_factor_cholesky(&state->routines, &batch->a, error));
    CUDA_TRY(bsv_launch_store_cholesky, batch, context->stream);
    if (!items->residual)
        return BSV_SUCCESS;
    CUDA_TRY(bsv_launch_estimate_rcond, &batch->a, BSV_ASSUME_SPD, NULL, batch->products.data,
             context->stream);
    BSV_TRY(bsv_multiply(&state->routines, batch->a.matrices, BSV_FORM_GENERAL, batch->a.matrices,
                         BSV_FORM_ADJOINT, &batch->products, error));
    CUDA_TRY(bsv_launch_check_cholesky, batch, context->stream);
    return BSV_SUCCESS;
}

static const bsv_gpu_implementation staged = {sizeof(cholesky_state), bsv_routines_open_for_variant,
                                              bsv_routines_close,     cholesky_lay_out,
                                              cholesky_run,           .only_launches = true};

const bsv_gpu_method_entry bsv_cholesky_gpu_methods[] = {
    {"fused", false, &fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_cholesky_retry},
    {"block", false, &staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_cholesky_retry},
    {"cusolver", false, &staged, BSV_BY_VENDOR, .retry = bsv_launch_cholesky_retry},
    {0},
};
