#include "cuda/staging.h"

/* A batch from the host is split into a few parts, so that copying in, solving and copying out
 * overlap. Each part must still be large enough to fill the GPU. */
enum { MOST_PARTS = 4, LEAST_PART_ITEMS = 2048 };
#define LEAST_PART_BYTES (2 * BSV_MIB)

static bsv_code copy(cudaStream_t stream, void *to, const void *from, int64_t bytes,
                     bsv_error *error) {
    CUDA_TRY(cudaMemcpyAsync, to, from, (size_t)bytes, cudaMemcpyDefault, stream);
    return BSV_SUCCESS;
}

/* Makes later work on the stream `to` wait for the work that is queued on `from`. */
static bsv_code hand_over(const bsv_gpu_solver *solver, cudaStream_t from, cudaStream_t to,
                          bsv_error *error) {
    CUDA_TRY(cudaEventRecord, solver->handover, from);
    CUDA_TRY(cudaStreamWaitEvent, to, solver->handover, 0);
    return BSV_SUCCESS;
}

/* Queues the copying in, solving and copying out of `count` items of a batch on the host. */
static bsv_code run_part(bsv_gpu_solver *solver, const bsv_batch *whole, int64_t first,
                         int64_t count, bsv_error *error) {
    const bsv_problem *problem = solver->problem;
    const bsv_batch host = bsv_batch_slice(problem, whole, first, count);
    const bsv_batch device = bsv_batch_slice(problem, &solver->staging, first, count);
    for (BSV_EACH_INPUT(i, problem))
        if (first == 0 || !problem->operands[i].is_shared)
            BSV_TRY(copy(solver->inward, device.operands[i], host.operands[i],
                         bsv_operand_span(problem, i, count), error));
    BSV_TRY(hand_over(solver, solver->inward, solver->context->stream, error));
    BSV_TRY(bsv_queue_batch(solver, device, NULL, error));
    BSV_TRY(hand_over(solver, solver->context->stream, solver->outward, error));
    for (int i = 0; i < problem->result_count; i++)
        BSV_TRY(copy(solver->outward, host.results[i], device.results[i],
                     count * bsv_result_bytes(problem, i), error));
    if (host.residual)
        BSV_TRY(copy(solver->outward, host.residual, device.residual,
                     count * (int64_t)sizeof(float), error));
    return copy(solver->outward, host.status, device.status, count, error);
}

bsv_code bsv_solve_staged(bsv_gpu_solver *solver, const bsv_batch *host, bsv_error *error) {
    const int64_t parts =
        bsv_clamp(bsv_min(host->count / LEAST_PART_ITEMS,
                          bsv_batch_bytes(solver->problem, host->count) / LEAST_PART_BYTES),
                  1, MOST_PARTS);
    /* Whole multiples of 16 items keep each part's arrays aligned. */
    const int64_t step = bsv_ceil_div(host->count, parts * 16) * 16;
    for (int64_t first = 0; first < host->count; first += step)
        BSV_TRY(run_part(solver, host, first, bsv_min(step, host->count - first), error));
    CUDA_TRY(cudaStreamSynchronize, solver->outward);
    return BSV_SUCCESS;
}
