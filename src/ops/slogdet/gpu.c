/* The GPU methods of slogdet. They scale and factor A as the methods of `solve` do. */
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

const bsv_gpu_method_entry bsv_slogdet_gpu_methods[] = {
    {"fused", false, &fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_slogdet_retry},
    {"block", false, &staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_slogdet_retry},
    {"cusolver", false, &staged, BSV_BY_VENDOR, .retry = bsv_launch_slogdet_retry},
    {0},
};
