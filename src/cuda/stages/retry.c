#include "cuda/stages/retry.h"

#include "cuda/arrays.h"
#include "cuda/stages/select.h"

/* One thread block serves a whole item, so a larger one is better left to the CPU. Only the
 * entries limit a Hermitian one, so that our eigensolver needs the CPU at none of its sizes. */
enum { LARGEST_RETRIED_SIZE = 256, MOST_RETRIED_ENTRIES = 1 << 18 };

/* The thread blocks that fit a multiprocessor, whatever their shared memory. */
enum { RESIDENT_BLOCKS = 16, RESIDENT_THREADS = 512 };

/* The most global memory of all thread blocks together, unless one needs more. */
#define MOST_SCRATCH_BYTES (256 * BSV_MIB)

/* Only the CPU knows the sizes of a sweep's terms, against which a condition is judged, and only
 * the CPU retries a sparse or a generalized problem, or a system with its logdet. */
static bool can_solve(const bsv_problem *problem) {
    const bsv_operand *a = &problem->operands[0];
    const bool has_b_matrix = problem->operand_count > 1 && !bsv_is_rhs(problem->operation, 1);
    return !problem->pattern && !a->has_term_sizes && !has_b_matrix &&
           !problem->options.with_logdet && a->elements <= MOST_RETRIED_ENTRIES &&
           (problem->operation->is_hermitian ||
            bsv_min(a->rows, a->columns) <= LARGEST_RETRIED_SIZE);
}

static void bind(bsv_retry_batch *items, const bsv_problem *problem, const bsv_batch *batch) {
    const bool is_hermitian =
        bsv_screens_hermitian(problem) || problem->options.uplo != BSV_UPLO_BOTH;
    items->count = batch->count;
    items->a = bsv_stored_operand(problem, batch, 0, is_hermitian);
    if (problem->operand_count > 1)
        items->b = bsv_stored_operand(problem, batch, 1, false).matrices;
    items->outcomes = bsv_outcomes_of(problem, batch);
    for (int i = 0; i < problem->result_count; i++)
        items->results[i] = batch->results[i];
}

bsv_code bsv_gpu_retry_open(bsv_gpu_retry *retry, bsv_retry_launcher *launch,
                            const bsv_problem *problem, int gpu, bsv_error *error) {
    int multiprocessors = 0, shared_memory = 0;
    CUDA_TRY(cudaDeviceGetAttribute, &multiprocessors, cudaDevAttrMultiProcessorCount, gpu);
    CUDA_TRY(cudaDeviceGetAttribute, &shared_memory, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu);
    retry->launch = launch && can_solve(problem) ? launch : bsv_launch_no_retry;
    bsv_retry_batch *batch = &retry->batch;
    *batch = (bsv_retry_batch){.options = problem->options,
                               .result_count = problem->result_count,
                               .shared_room = shared_memory - BSV_STATIC_SHARED_BYTES};
    for (int i = 0; i < problem->result_count; i++)
        batch->result_bytes[i] = bsv_result_bytes(problem, i);
    bind(batch, problem, &(bsv_batch){0});
    bsv_retry_needs needs = {0};
    CUDA_TRY(retry->launch, batch, &needs, NULL);
    batch->slot_bytes = needs.slot_bytes;
    const int64_t resident = bsv_clamp(
        bsv_min(RESIDENT_THREADS / needs.threads, shared_memory / (needs.shared_bytes + 2048)), 1,
        RESIDENT_BLOCKS);
    retry->most_blocks = (int)bsv_clamp(MOST_SCRATCH_BYTES / bsv_max(needs.slot_bytes, 1), 1,
                                        resident * multiprocessors);
    return BSV_SUCCESS;
}

void bsv_gpu_retry_lay_out(bsv_gpu_retry *retry, int64_t capacity, bsv_arena *arena) {
    retry->batch.blocks = (int)bsv_min(capacity, retry->most_blocks);
    retry->batch.scratch = bsv_arena_take(arena, retry->batch.blocks, retry->batch.slot_bytes);
}

bsv_code bsv_gpu_retry_run(bsv_gpu_retry *retry, const bsv_gpu_context *context,
                           const bsv_batch *batch, bsv_status_summary *summary, bsv_error *error) {
    bind(&retry->batch, context->problem, batch);
    retry->batch.has_failures = summary ? &summary->has_failures : NULL;
    retry->batch.needs_retry = summary ? &summary->needs_retry : NULL;
    CUDA_TRY(retry->launch, &retry->batch, NULL, context->stream);
    return BSV_SUCCESS;
}
