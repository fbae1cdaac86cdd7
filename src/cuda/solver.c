#include "cuda/solver.h"

#include <stdlib.h>

#include "cuda/driver.h"
#include "cuda/stages/builder.h"
#include "cuda/stages/retry.h"
#include "cuda/stages/select.h"

/* The most GPU memory that a solver takes, unless one item needs more. cuSOLVER asks for up to 1.5
 * MB for each item, and gains nothing from a larger total. */
#define AMPLE_MEMORY (8 * BSV_GIB)

/* A batch from the host is split into a few parts, so that copying in, solving and copying out
 * overlap. Each part must still be large enough to fill the GPU. */
enum { MOST_PARTS = 4, LEAST_PART_ITEMS = 2048 };
#define LEAST_PART_BYTES (2 * BSV_MIB)

struct bsv_gpu_solver {
    const bsv_problem *problem;
    bsv_problem built; /* the problem as the method sees it, with its sweeps already built */
    const bsv_gpu_implementation *method;
    bsv_gpu_context *context;
    bsv_builder builder;
    void *memory;     /* the one GPU allocation, from which all arrays are laid out */
    int64_t capacity; /* the most items of one run */
    bool is_resident;
    int *retries; /* a flag in pinned memory: some item of a resident batch needs the retry */
    bsv_retry_transfer transfer;
    bsv_batch staging;            /* the GPU's copy of a batch from the host */
    cudaStream_t inward, outward; /* for the copies to and from the GPU */
    cudaEvent_t handover;         /* makes one stream wait for another */
};

static bsv_code lay_out(bsv_gpu_solver *solver, int64_t capacity, bsv_arena *arena,
                        bsv_error *error) {
    solver->capacity = capacity;
    solver->staging = bsv_batch_lay_out(solver->problem, solver->is_resident ? 1 : capacity, arena);
    solver->transfer.counter = bsv_arena_take(arena, 1, sizeof *solver->transfer.counter);
    BSV_TRY(bsv_builder_lay_out(&solver->builder, capacity, arena, error));
    return solver->method->lay_out
               ? solver->method->lay_out(solver->context, capacity, arena, error)
               : BSV_SUCCESS;
}

/* Allocates and lays out the GPU memory. It halves the capacity until the memory is within `limit`
 * bytes and cudaMalloc succeeds. */
static bsv_code allocate(bsv_gpu_solver *solver, int64_t limit, bsv_error *error) {
    for (int64_t capacity = solver->context->max_items;; capacity = bsv_ceil_div(capacity, 2)) {
        bsv_arena needed = {0};
        BSV_TRY(lay_out(solver, capacity, &needed, error));
        const int64_t bytes = bsv_add(needed.used, solver->context->library_bytes);
        if (bytes <= limit && (bytes <= AMPLE_MEMORY || capacity == 1)) {
            const bsv_code code = bsv_check_cuda(cudaMalloc(&solver->memory, (size_t)needed.used),
                                                 "cudaMalloc", error);
            if (code == BSV_SUCCESS)
                return lay_out(solver, capacity, &(bsv_arena){.base = solver->memory}, error);
            if (code != BSV_NO_MEMORY || capacity == 1)
                return code;
        } else if (capacity == 1) {
            return BSV_FAIL(error, BSV_INVALID,
                            "one item needs %s of GPU memory, and this rank may use %s; raise "
                            "--memory, put fewer ranks on the GPU, or use --device cpu",
                            bsv_bytes_text(bytes).text, bsv_bytes_text(limit).text);
        }
    }
}

bsv_code bsv_gpu_solver_create(const bsv_problem *problem, const bsv_gpu_method_entry *method,
                               const bsv_resources *resources, bsv_gpu_solver **solver,
                               bsv_error *error) {
    bsv_gpu_solver *self = *solver = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->problem = problem;
    self->built = bsv_without_sweeps(problem);
    self->is_resident = resources->is_resident;
    self->method = method->implementation;
    self->context = calloc(1, self->method->state_size);
    if (!self->context)
        return BSV_OUT_OF_MEMORY(error);
    *self->context = (bsv_gpu_context){.problem = problem,
                                       .variant = method->variant,
                                       .gpu = resources->gpu,
                                       .max_items = bsv_max(resources->max_items, 1)};
    CUDA_TRY(cudaSetDevice, resources->gpu);
    CUDA_TRY(cudaStreamCreateWithFlags, &self->context->stream, cudaStreamNonBlocking);
    if (self->is_resident) {
        CUDA_TRY(cudaMallocHost, (void **)&self->retries, sizeof *self->retries);
    } else {
        CUDA_TRY(cudaStreamCreateWithFlags, &self->inward, cudaStreamNonBlocking);
        CUDA_TRY(cudaStreamCreateWithFlags, &self->outward, cudaStreamNonBlocking);
        CUDA_TRY(cudaEventCreateWithFlags, &self->handover, cudaEventDisableTiming);
    }
    BSV_TRY(bsv_builder_open(&self->builder, self->context, error));
    self->context->problem = &self->built;
    if (self->method->open)
        BSV_TRY(self->method->open(self->context, error));
    return allocate(self, resources->gpu_memory, error);
}

void bsv_gpu_solver_destroy(bsv_gpu_solver *solver) {
    if (!solver)
        return;
    void *callers_context = NULL;
    bsv_error unused;
    if (solver->context && !bsv_driver_save_context(&callers_context, &unused) &&
        cudaSetDevice(solver->context->gpu) == cudaSuccess) {
        if (solver->method->close)
            solver->method->close(solver->context);
        bsv_routines_close(&solver->builder.routines.context);
        cudaFree(solver->memory); /* this waits for any queued work */
        cudaFreeHost(solver->retries);
        bsv_retry_transfer_free(&solver->transfer);
        if (solver->handover)
            cudaEventDestroy(solver->handover);
        cudaStream_t streams[] = {solver->context->stream, solver->inward, solver->outward};
        for (int i = 0; i < 3; i++)
            if (streams[i])
                cudaStreamDestroy(streams[i]);
        bsv_driver_restore_context(callers_context, &unused);
    }
    free(solver->context);
    free(solver);
}

void bsv_gpu_forget_factors(bsv_gpu_solver *solver) {
    solver->context->is_factored = false;
}

cudaStream_t bsv_gpu_solver_stream(const bsv_gpu_solver *solver) {
    return solver->context->stream;
}

/* Queues the work for a batch in GPU memory that is within the solver's capacity. */
static bsv_code run(bsv_gpu_solver *solver, bsv_batch batch, bsv_error *error) {
    BSV_TRY(bsv_builder_run(&solver->builder, &batch, error));
    BSV_TRY(solver->method->run(solver->context, &batch, error));
    return bsv_builder_judge(&solver->builder, &batch, error);
}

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
    for (int i = 0; i < problem->operand_count; i++)
        if (first == 0 || !problem->operands[i].is_shared)
            BSV_TRY(copy(solver->inward, device.operands[i], host.operands[i],
                         bsv_operand_span(problem, i, count), error));
    BSV_TRY(hand_over(solver, solver->inward, solver->context->stream, error));
    BSV_TRY(run(solver, device, error));
    BSV_TRY(hand_over(solver, solver->context->stream, solver->outward, error));
    for (int i = 0; i < problem->result_count; i++)
        BSV_TRY(copy(solver->outward, host.results[i], device.results[i],
                     count * bsv_result_bytes(problem, i), error));
    if (host.residual)
        BSV_TRY(copy(solver->outward, host.residual, device.residual,
                     count * (int64_t)sizeof(float), error));
    return copy(solver->outward, host.status, device.status, count, error);
}

/* Solves a batch on the host that is within the solver's capacity, and waits for the results. */
static bsv_code run_staged(bsv_gpu_solver *solver, const bsv_batch *host, bsv_error *error) {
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

static bsv_code run_all(bsv_gpu_solver *solver, const bsv_batch *batch, bool on_host,
                        bsv_error *error) {
    CUDA_TRY(cudaSetDevice, solver->context->gpu);
    for (int64_t first = 0; first < batch->count; first += solver->capacity) {
        const bsv_batch some = bsv_batch_slice(solver->problem, batch, first,
                                               bsv_min(solver->capacity, batch->count - first));
        BSV_TRY(on_host ? run_staged(solver, &some, error) : run(solver, some, error));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_gpu_solve(bsv_gpu_solver *solver, const bsv_batch *batch, bool *needs_retry,
                       bsv_error *error) {
    *needs_retry = true;
    BSV_TRY(run_all(solver, batch, !solver->is_resident, error));
    if (!solver->is_resident)
        return BSV_SUCCESS;
    *solver->retries = 0;
    CUDA_TRY(bsv_launch_find_retries, batch->status, batch->count, solver->retries,
             solver->context->stream);
    CUDA_TRY(cudaStreamSynchronize, solver->context->stream);
    *needs_retry = *solver->retries;
    return BSV_SUCCESS;
}

bsv_code bsv_gpu_fetch_retries(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_batch *host,
                               bsv_error *error) {
    return bsv_retry_fetch(&solver->transfer, solver->problem, batch, host, solver->context->stream,
                           error);
}

bsv_code bsv_gpu_return_retries(bsv_gpu_solver *solver, const bsv_batch *batch,
                                const bsv_batch *host, bsv_error *error) {
    return bsv_retry_return(&solver->transfer, solver->problem, batch, host,
                            solver->context->stream, error);
}

bsv_code bsv_gpu_solve_resident(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_error *error) {
    return run_all(solver, batch, false, error);
}
