/* The `fused` methods of cholesky, solve, inv and svd. They need no workspace. */
#include "cuda/arrays.h"
#include "cuda/kernels/dense.h"
#include "cuda/method.h"
#include "ops/factors.h"
#include "ops/system.h"

static bsv_code run_cholesky(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    const bsv_cholesky_batch items = {
        bsv_small_operand(context->problem, batch, 0), batch->results[BSV_CHOLESKY_L],
        batch->results[BSV_CHOLESKY_LOGDET], bsv_verdicts_of(context->problem, batch)};
    CUDA_TRY(bsv_launch_cholesky, &items, context->stream);
    if (batch->residual)
        CUDA_TRY(bsv_launch_cholesky_check, &items, context->stream);
    return BSV_SUCCESS;
}

static bsv_code run_solve(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const bsv_operand *b = &problem->operands[1];
    const bsv_solve_batch items = {
        .a = bsv_small_operand(problem, batch, 0),
        .assume = problem->options.assume,
        .sides = (int)(problem->operand_count > 1 ? b->columns : problem->operands[0].rows),
        .b = batch->operands[1],
        .b_stride = b->is_shared ? 0 : b->elements,
        .x = batch->results[BSV_SYSTEM_X],
        .verdicts = bsv_verdicts_of(problem, batch)};
    CUDA_TRY(bsv_launch_solve, &items, context->stream);
    return BSV_SUCCESS;
}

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
                                 .verdicts = bsv_verdicts_of(problem, batch)};
    CUDA_TRY(bsv_launch_svd, &items, context->stream);
    return BSV_SUCCESS;
}

const bsv_gpu_method bsv_gpu_cholesky_fused = {.state_size = sizeof(bsv_gpu_context),
                                               .run = run_cholesky};
const bsv_gpu_method bsv_gpu_solve_fused = {.state_size = sizeof(bsv_gpu_context),
                                            .run = run_solve};
const bsv_gpu_method bsv_gpu_svd_fused = {.state_size = sizeof(bsv_gpu_context), .run = run_svd};
