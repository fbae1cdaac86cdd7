#include "cuda/crews.h"

#include <math.h>

#include "core/option_parser.h"
#include "cuda/arrays.h"

/* One thread block serves a whole item, so a larger one is better left to the CPU. Only the
 * entries limit a Hermitian one, so that our eigensolver needs the CPU at none of its sizes. */
enum { LARGEST_RETRIED_SIZE = 256, MOST_RETRIED_ENTRIES = 1 << 18 };

/* The thread blocks that fit a multiprocessor, whatever their shared memory. */
enum { RESIDENT_BLOCKS = 16, RESIDENT_THREADS = 512 };

/* The most global memory of all thread blocks together, unless one needs more. */
#define MOST_SCRATCH_BYTES (256 * BSV_MIB)

/* Only the CPU knows the sizes of a sweep's terms, against which a condition is judged, and only
 * the CPU retries a sparse or a generalized problem, or a system with its logdet. */
static bool can_retry(const bsv_problem *problem) {
    const bsv_operand *a = &problem->operands[0];
    const bool has_b_matrix = problem->operand_count > 1 && !bsv_is_rhs(problem->operation, 1);
    return !problem->pattern && !a->has_term_sizes && !has_b_matrix &&
           !problem->options.with_logdet && a->elements <= MOST_RETRIED_ENTRIES &&
           (problem->operation->is_hermitian ||
            bsv_min(a->rows, a->columns) <= LARGEST_RETRIED_SIZE);
}

static void bind(bsv_crew_batch *items, const bsv_problem *problem, const bsv_batch *batch) {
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

/* An item whose terms cancel by more than the inverse of bsv_retry_sweep_rcond goes to the CPU. */
static double uncertainty_of(const bsv_problem *problem) {
    const double epsilon = fmax(bsv_type_epsilon(problem->type), problem->options.matrix_epsilon);
    return problem->operands[0].has_term_sizes ? epsilon / bsv_retry_sweep_rcond(problem) : epsilon;
}

bsv_code bsv_crews_open(bsv_crews *crews, bsv_crew_launcher *launch, const bsv_gpu_context *context,
                        bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const int gpu = context->gpu;
    int multiprocessors = 0, shared_memory = 0;
    CUDA_TRY(cudaDeviceGetAttribute, &multiprocessors, cudaDevAttrMultiProcessorCount, gpu);
    CUDA_TRY(cudaDeviceGetAttribute, &shared_memory, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu);
    crews->launch = launch;
    bsv_crew_batch *batch = &crews->batch;
    *batch = (bsv_crew_batch){.has_term_sizes = problem->operands[0].has_term_sizes,
                              .uncertainty = uncertainty_of(problem),
                              .task = context->entry->task,
                              .options = problem->options,
                              .result_count = problem->result_count,
                              .shared_room = shared_memory - BSV_STATIC_SHARED_BYTES};
    batch->options.power = bsv_given_number(problem->options.power);
    for (int i = 0; i < problem->result_count; i++)
        batch->result_bytes[i] = bsv_result_bytes(problem, i);
    bind(batch, problem, &(bsv_batch){0});
    bsv_crew_needs needs = {0};
    CUDA_TRY(launch, batch, &needs, NULL);
    batch->slot_bytes = needs.slot_bytes;
    const int64_t resident = bsv_clamp(
        bsv_min(RESIDENT_THREADS / needs.threads, shared_memory / (needs.shared_bytes + 2048)), 1,
        RESIDENT_BLOCKS);
    crews->most_blocks = (int)bsv_clamp(MOST_SCRATCH_BYTES / bsv_max(needs.slot_bytes, 1), 1,
                                        resident * multiprocessors);
    return BSV_SUCCESS;
}

bsv_code bsv_crews_open_retry(bsv_crews *crews, bsv_crew_launcher *launch,
                              const bsv_gpu_context *context, bsv_error *error) {
    return bsv_crews_open(crews,
                          launch && can_retry(context->problem) ? launch : bsv_launch_no_retry,
                          context, error);
}

void bsv_crews_lay_out(bsv_crews *crews, int64_t capacity, bsv_arena *arena) {
    crews->batch.blocks = (int)bsv_min(capacity, crews->most_blocks);
    crews->batch.scratch = bsv_arena_take(arena, crews->batch.blocks, crews->batch.slot_bytes);
}

bsv_code bsv_crews_run(bsv_crews *crews, const bsv_gpu_context *context, const bsv_batch *batch,
                       bsv_status_summary *summary, bsv_error *error) {
    bind(&crews->batch, context->problem, batch);
    crews->batch.has_failures = summary ? &summary->has_failures : NULL;
    crews->batch.needs_retry = summary ? &summary->needs_retry : NULL;
    CUDA_TRY(crews->launch, &crews->batch, NULL, context->stream);
    return BSV_SUCCESS;
}

typedef struct {
    bsv_gpu_context context;
    bsv_crews crews;
} method_state;

static bsv_code method_open(bsv_gpu_context *context, bsv_error *error) {
    return bsv_crews_open(&((method_state *)context)->crews, context->entry->first_try, context,
                          error);
}

static bsv_code method_lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                               bsv_error *error) {
    (void)error;
    bsv_crews_lay_out(&((method_state *)context)->crews, capacity, arena);
    return BSV_SUCCESS;
}

static bsv_code method_run(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    return bsv_crews_run(&((method_state *)context)->crews, context, batch, NULL, error);
}

const bsv_gpu_implementation bsv_gpu_by_crews = {sizeof(method_state), method_open,
                                                 .lay_out = method_lay_out, .run = method_run,
                                                 .only_launches = true};
