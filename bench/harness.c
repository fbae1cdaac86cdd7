#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/choice.h"
#include "base/system.h"
#include "module/methods.h"

#define BATCH_BYTES (256 * BSV_MIB)
#define DISTINCT_BYTES (16 * BSV_MIB)
enum { FEWEST_ITEMS = 4, FULL_GPU_ITEMS = 264, MAX_REPETITIONS = 9, MIN_REPETITIONS = 3 };
#define ENOUGH_SECONDS 0.1

bsv_error bench_error;

_Noreturn void bench_fail(void) {
    fprintf(stderr, "error: %s\n", bench_error.message);
    exit(EXIT_FAILURE);
}

void bench_introduce(void) {
    struct cudaDeviceProp properties;
    BENCH_CUDA(cudaGetDeviceProperties, &properties, 0);
    printf("%s, CUDA %d.%d\n", properties.name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

void *bench_allocate(int64_t bytes) {
    void *memory = NULL;
    BENCH_CUDA(cudaMalloc, &memory, (size_t)bsv_max(bytes, 1));
    return memory;
}

void bench_tile(void *target, int64_t bytes, const void *pattern, int64_t pattern_bytes) {
    int64_t filled = bsv_min(bytes, pattern_bytes);
    BENCH_CUDA(cudaMemcpy, target, pattern, (size_t)filled, cudaMemcpyDefault);
    for (; filled < bytes; filled *= 2)
        BENCH_CUDA(cudaMemcpy, (char *)target + filled, target,
                   (size_t)bsv_min(filled, bytes - filled), cudaMemcpyDefault);
    BENCH_CUDA(cudaStreamSynchronize, NULL);
}

static int compare_times(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return times[count / 2];
}

double bench_seconds(cudaStream_t stream, bench_step reset, bench_step work, void *context) {
    cudaEvent_t start, stop;
    BENCH_CUDA(cudaEventCreate, &start);
    BENCH_CUDA(cudaEventCreate, &stop);
    double seconds[1 + MAX_REPETITIONS];
    int timed = -1; /* the first is the warm-up */
    for (double spent = 0;
         timed < MIN_REPETITIONS || (timed < MAX_REPETITIONS && spent < ENOUGH_SECONDS);) {
        if (reset)
            reset(context);
        BENCH_CUDA(cudaStreamSynchronize, stream);
        BENCH_CUDA(cudaEventRecord, start, stream);
        work(context);
        BENCH_CUDA(cudaEventRecord, stop, stream);
        BENCH_CUDA(cudaEventSynchronize, stop);
        float milliseconds = 0;
        BENCH_CUDA(cudaEventElapsedTime, &milliseconds, start, stop);
        seconds[++timed] = 1e-3 * milliseconds;
        spent += timed > 0 ? seconds[timed] : 0;
    }
    BENCH_CUDA(cudaEventDestroy, start);
    BENCH_CUDA(cudaEventDestroy, stop);
    return bench_median(seconds + 1, timed);
}

typedef struct {
    bsv_gpu_solver *solver;
    bsv_batch batch;
} own_call;

static void call_own(void *context) {
    own_call *call = context;
    const bsv_gpu_call queued = {bsv_gpu_solver_stream(call->solver), .waits = false};
    bsv_status_summary unknown;
    bench_require(bsv_gpu_solve(call->solver, &call->batch, &queued, &unknown, &bench_error));
}

static bench_outcome examine(const bsv_batch *batch) {
    const size_t count = (size_t)batch->count;
    float *residual = calloc(count, sizeof(float) + 1);
    if (!residual)
        abort();
    uint8_t *status = (uint8_t *)(residual + count);
    BENCH_CUDA(cudaMemcpy, status, batch->status, count, cudaMemcpyDefault);
    if (batch->residual)
        BENCH_CUDA(cudaMemcpy, residual, batch->residual, count * sizeof(float), cudaMemcpyDefault);
    bench_outcome outcome = {0};
    for (size_t i = 0; i < count; i++)
        if (status[i] != BSV_OK)
            outcome.retry_share += 1 / (double)count;
        else if (residual[i] > outcome.worst_residual)
            outcome.worst_residual = residual[i];
    free(residual);
    return outcome;
}

bench_outcome bench_method(const bsv_problem *problem, const char *name, int64_t count,
                           void *const *operands) {
    const bsv_resources resources = {
        .threads = 1, .gpu_memory = BSV_TOO_LARGE, .max_items = count, .is_resident = true};
    const bsv_method *method = NULL;
    bench_require(bsv_method_choose(problem, name, BSV_DEVICE_GPU, &method, &bench_error));
    own_call call = {0};
    bench_require(
        bsv_gpu_solver_for_method(problem, method, &resources, &call.solver, &bench_error));
    bsv_arena arena = {0};
    bsv_batch_lay_out(problem, count, &arena);
    arena = (bsv_arena){.base = bench_allocate(arena.used)};
    call.batch = bsv_batch_lay_out(problem, count, &arena);
    call.batch.operands[0] = operands[0];
    if (problem->operand_count > 1)
        call.batch.operands[1] = operands[1];
    BENCH_CUDA(cudaMemset, call.batch.status, BSV_PENDING, (size_t)count);
    BENCH_CUDA(cudaStreamSynchronize, NULL);

    const double seconds = bench_seconds(bsv_gpu_solver_stream(call.solver), NULL, call_own, &call);
    bench_outcome outcome = examine(&call.batch);
    outcome.nanoseconds = 1e9 * seconds / (double)count;
    BENCH_CUDA(cudaFree, arena.base);
    bsv_gpu_solver_destroy(call.solver);
    return outcome;
}

bench_matrices bench_make_matrices(bsv_sample_kind kind, bsv_type type, int n) {
    const int64_t fewest = n <= BSV_BLOCK_EIGH_MAX_SIZE ? FULL_GPU_ITEMS : FEWEST_ITEMS;
    bench_matrices made = {.type = type, .n = n, .item_bytes = bsv_type_size(type) * n * n};
    made.count = bsv_max(BATCH_BYTES / made.item_bytes, fewest);
    made.matrices = bench_allocate(made.count * made.item_bytes);
    const int64_t distinct = bsv_max(DISTINCT_BYTES / made.item_bytes, 1);
    void *host = NULL;
    bench_require(bsv_allocate(distinct * made.item_bytes, &host, &bench_error));
    bsv_sample_rows(&(bsv_samples){kind, type, n, 0}, 0, distinct * n, host);
    bench_tile(made.matrices, made.count * made.item_bytes, host, distinct * made.item_bytes);
    free(host);
    return made;
}

bsv_sample_kind bench_kind_for(const bsv_operation *operation) {
    if (operation == &bsv_eigh_operation)
        return BSV_SAMPLE_HERMITIAN;
    return operation == &bsv_cholesky_operation ? BSV_SAMPLE_SPD : BSV_SAMPLE_GENERAL;
}

double bench_dense_by(const char *method, const bsv_operation *operation,
                      const bench_matrices *input, void *b, bsv_options options) {
    bsv_problem problem = {.operation = operation,
                           .type = input->type,
                           .options = options,
                           .operand_count = b ? 2 : 0};
    const bsv_shape stored[] = {{3, {input->count, input->n, input->n}},
                                {b ? 3 : 2, {input->count, input->n, input->n}}};
    bsv_shape batch;
    bench_require(bsv_problem_define(&problem, stored, &batch, &bench_error));
    void *rhs = bench_allocate(input->count * input->item_bytes / input->n);
    BENCH_CUDA(cudaMemcpy, rhs, input->matrices,
               (size_t)(input->count * input->item_bytes / input->n), cudaMemcpyDefault);
    const bench_outcome outcome =
        bench_method(&problem, method, input->count, (void *[]){input->matrices, b ? b : rhs});
    BENCH_CUDA(cudaFree, rhs);
    /* A few random float32 matrices in a thousand are too ill-conditioned for the first try. */
    if (outcome.retry_share > 1e-2)
        bench_require(BSV_FAIL(&bench_error, BSV_FAILED, "some items are not ok"));
    return outcome.nanoseconds;
}
