#include "cuda/solver.h"

#include <stdlib.h>

#include "cuda/driver.h"
#include "cuda/staging.h"
#include "cuda/workspace.h"

/* What a handle of cuBLAS allocates for itself. */
#define BLAS_HANDLE_BYTES (32 * BSV_MIB)

/* In a smaller batch, waiting takes longer than kernels that find nothing to do. */
#define LEAST_PEEKED_BYTES (64 * BSV_MIB)

static bsv_code open_streams(bsv_gpu_solver *solver, bsv_error *error) {
    CUDA_TRY(cudaStreamCreateWithFlags, &solver->own_stream, cudaStreamNonBlocking);
    solver->context->stream = solver->own_stream;
    if (solver->resources.is_resident)
        return BSV_SUCCESS;
    CUDA_TRY(cudaStreamCreateWithFlags, &solver->inward, cudaStreamNonBlocking);
    CUDA_TRY(cudaStreamCreateWithFlags, &solver->outward, cudaStreamNonBlocking);
    CUDA_TRY(cudaEventCreateWithFlags, &solver->handover, cudaEventDisableTiming);
    return BSV_SUCCESS;
}

bsv_code bsv_gpu_solver_create(const bsv_problem *problem, const bsv_gpu_method_entry *method,
                               const bsv_gpu_method_entry *used, const bsv_resources *resources,
                               bsv_gpu_solver **solver, bsv_error *error) {
    bsv_gpu_solver *self = *solver = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->problem = problem;
    self->solved = bsv_as_solved(problem);
    self->resources = *resources;
    self->method = method->implementation;
    self->context = calloc(1, self->method->state_size);
    if (!self->context)
        return BSV_OUT_OF_MEMORY(error);
    *self->context = (bsv_gpu_context){.problem = &self->solved,
                                       .entry = method,
                                       .used = used,
                                       .variant = method->variant,
                                       .gpu = resources->gpu,
                                       .tables = &self->tables,
                                       .max_items = bsv_max(resources->max_items, 1)};
    CUDA_TRY(cudaSetDevice, resources->gpu);
    BSV_TRY(open_streams(self, error));
    self->builder = (bsv_builder){problem, .context = self->context};
    if (self->method->open)
        BSV_TRY(self->method->open(self->context, error));
    BSV_TRY(bsv_crews_open_retry(&self->retry, method->retry, self->context, error));
    BSV_TRY(bsv_workspace_fill_tables(self, error));
    return bsv_follows_caller(self) ? BSV_SUCCESS : bsv_workspace_use_own(self, error);
}

/* cudaFree waits for any queued work. It is not called for nothing, because that would end the
 * capture of a graph. */
static void release(bsv_gpu_solver *solver) {
    if (solver->method->close)
        solver->method->close(solver->context);
    if (solver->memory)
        cudaFree(solver->memory);
    if (solver->tables.arena.base && !solver->is_captured)
        cudaFree(solver->tables.arena.base);
    if (solver->summary)
        cudaFreeHost(solver->summary);
    bsv_retry_transfer_free(&solver->transfer);
    bsv_replays_free(&solver->replays);
    if (solver->handover)
        cudaEventDestroy(solver->handover);
    cudaStream_t streams[] = {solver->own_stream, solver->inward, solver->outward};
    for (int i = 0; i < 3; i++)
        if (streams[i])
            cudaStreamDestroy(streams[i]);
}

void bsv_gpu_solver_destroy(bsv_gpu_solver *solver) {
    if (!solver)
        return;
    void *callers_context = NULL;
    bsv_error unused;
    if (solver->context && !bsv_driver_save_context(&callers_context, &unused) &&
        cudaSetDevice(solver->context->gpu) == cudaSuccess) {
        release(solver);
        bsv_driver_restore_context(callers_context, &unused);
    }
    free(solver->context);
    free(solver);
}

void bsv_gpu_forget_factors(bsv_gpu_solver *solver) {
    solver->context->is_factored = false;
}

cudaStream_t bsv_gpu_solver_stream(const bsv_gpu_solver *solver) {
    return solver->own_stream;
}

bool bsv_gpu_can_enqueue(const bsv_gpu_solver *solver) {
    return bsv_follows_caller(solver);
}

bsv_code bsv_gpu_measure(bsv_gpu_solver *solver, int64_t count, int64_t *bytes, bsv_error *error) {
    return bsv_workspace_measure(solver, count, bytes, error);
}

int64_t bsv_gpu_held_bytes(const bsv_gpu_solver *solver) {
    return solver->memory_bytes + solver->tables.arena.used + solver->context->library_bytes +
           solver->transfer.pinned_bytes +
           (solver->context->variant == BSV_BY_OWN_KERNELS ? 0 : BLAS_HANDLE_BYTES);
}

/* Gives the solver the stream and the workspace for `count` items in GPU memory. */
static bsv_code take_call(bsv_gpu_solver *solver, const bsv_gpu_call *call, int64_t count,
                          bsv_error *error) {
    if (!bsv_follows_caller(solver)) {
        if (call->stream != solver->own_stream)
            CUDA_TRY(cudaStreamSynchronize, call->stream);
        return BSV_SUCCESS;
    }
    if (call->is_lending || solver->has_borrowed)
        solver->context->is_factored = false; /* the factors were in another workspace */
    solver->has_borrowed = call->is_lending;
    BSV_TRY(call->is_lending ? bsv_workspace_borrow(solver, count, call->workspace, error)
                             : bsv_workspace_use_own(solver, error));
    solver->context->stream = call->stream;
    return BSV_SUCCESS;
}

static bsv_code solve_in_runs(bsv_gpu_solver *solver, const bsv_batch *batch,
                              bsv_status_summary *summary, bsv_error *error) {
    for (int64_t first = 0; first < batch->count; first += solver->capacity) {
        const bsv_batch some = bsv_batch_slice(solver->problem, batch, first,
                                               bsv_min(solver->capacity, batch->count - first));
        BSV_TRY(solver->resources.is_resident ? bsv_queue_batch(solver, some, summary, error)
                                              : bsv_solve_staged(solver, &some, error));
    }
    return BSV_SUCCESS;
}

static bsv_code queue_call(void *solver, const bsv_replay_key *key, bsv_error *error) {
    return solve_in_runs(solver, &key->batch, key->summary, error);
}

/* The builder of a gather queues more than kernels. A sweep has the same limit, as it takes far
 * longer than its launches. */
static bool can_replay(const bsv_gpu_solver *solver) {
    bool builds = false;
    for (int i = 0; i < solver->problem->operand_count; i++)
        builds |= solver->problem->operands[i].sweep != NULL;
    return bsv_follows_caller(solver) && solver->method->only_launches && !builds;
}

/* Queues a batch in GPU memory. If the call waits, a kernel will write the solver's summary. */
static bsv_code queue_resident(bsv_gpu_solver *solver, const bsv_batch *batch,
                               const bsv_gpu_call *call, bsv_error *error) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    CUDA_TRY(cudaStreamIsCapturing, call->stream, &capture);
    const bool is_captured = capture != cudaStreamCaptureStatusNone;
    if (is_captured && call->waits)
        return BSV_FAIL(error, BSV_INVALID,
                        "a graph cannot capture a call that waits; use bsv_plan_enqueue, or "
                        "wait=False in Python");
    solver->is_captured |= is_captured;
    BSV_TRY(take_call(solver, call, batch->count, error));
    if (call->waits && !solver->summary)
        CUDA_TRY(cudaMallocHost, (void **)&solver->summary, 2 * sizeof *solver->summary);
    const bool peeks = solver->method->peeks && call->waits &&
                       bsv_batch_bytes(&solver->solved, batch->count) >= LEAST_PEEKED_BYTES;
    solver->context->peek = peeks ? solver->summary + 1 : NULL;
    const bsv_replay_key key = {*batch, call->workspace, call->waits ? solver->summary : NULL};
    if (key.summary)
        *key.summary = (bsv_status_summary){false, false};
    if (is_captured || peeks || !call->is_lending || !can_replay(solver))
        return queue_call(solver, &key, error);
    return bsv_replays_queue(&solver->replays, &key, queue_call, solver, call->stream, error);
}

bsv_code bsv_gpu_solve(bsv_gpu_solver *solver, const bsv_batch *batch, const bsv_gpu_call *call,
                       bsv_status_summary *summary, bsv_error *error) {
    *summary = (bsv_status_summary){true, true};
    CUDA_TRY(cudaSetDevice, solver->context->gpu);
    if (!solver->resources.is_resident)
        return solve_in_runs(solver, batch, NULL, error);
    BSV_TRY(queue_resident(solver, batch, call, error));
    if (call->waits) {
        CUDA_TRY(cudaStreamSynchronize, solver->context->stream);
        *summary = *solver->summary;
        summary->has_failures |= solver->problem->stages.keeps; /* that stage comes after it */
    }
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
