/* A GPU solver is a method together with its streams and GPU memory. It splits a batch into runs
 * that fit that memory. A batch is either on the host, and is then copied in and out, or it is
 * resident, which means that it is already in GPU memory. */
#pragma once

#include "cuda/implementation.h"

/* Creates a solver on the GPU that `resources` names. `used` is as in bsv_gpu_context. `problem`
 * must outlive it. The caller must destroy `*solver` even if this fails. */
bsv_code bsv_gpu_solver_create(const bsv_problem *problem, const bsv_gpu_method_entry *method,
                               const bsv_gpu_method_entry *used, const bsv_resources *resources,
                               bsv_gpu_solver **solver, bsv_error *error);

/* Frees a solver, which may be NULL, and leaves the calling thread's CUDA context unchanged. */
void bsv_gpu_solver_destroy(bsv_gpu_solver *solver);

/* Returns whether the solver can take a call that does not wait, or that lends a workspace. */
bool bsv_gpu_can_enqueue(const bsv_gpu_solver *solver);

/* Sets `*bytes` to the size of the workspace that such a call lends for `count` items. */
bsv_code bsv_gpu_measure(bsv_gpu_solver *solver, int64_t count, int64_t *bytes, bsv_error *error);

/* Solves every item as far as the GPU can. A batch on the host ignores `call`, and always waits.
 * `*summary` is exact for a resident batch that is waited for. Otherwise it rules nothing out. */
bsv_code bsv_gpu_solve(bsv_gpu_solver *solver, const bsv_batch *batch, const bsv_gpu_call *call,
                       bsv_status_summary *summary, bsv_error *error);

/* Returns the bytes of GPU memory and pinned memory that the solver holds. */
int64_t bsv_gpu_held_bytes(const bsv_gpu_solver *solver);

/* Sets `*host` to a batch with the operands of those items of the resident `batch` that need the
 * retry. The solver owns its memory. `*host` is empty if the items are too many. */
bsv_code bsv_gpu_fetch_retries(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_batch *host,
                               bsv_error *error);

/* Copies the results, residuals and statuses of `host`, which bsv_gpu_fetch_retries made, to their
 * places in the resident `batch`. */
bsv_code bsv_gpu_return_retries(bsv_gpu_solver *solver, const bsv_batch *batch,
                                const bsv_batch *host, bsv_error *error);

/* Makes the next solve factor the matrix that all items share again, as it may have changed. */
void bsv_gpu_forget_factors(bsv_gpu_solver *solver);

/* Returns the solver's own stream. Any method takes a call on it that does not wait, which serves
 * benchmarks of the kernels alone. */
cudaStream_t bsv_gpu_solver_stream(const bsv_gpu_solver *solver);
