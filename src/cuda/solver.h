/* A GPU solver is a method together with its streams and GPU memory. It splits a batch into runs
 * that fit that memory. A batch is either on the host, and is then copied in and out, or it is
 * resident, which means that it is already in GPU memory. */
#pragma once

#include "cuda/implementation.h"

/* Creates a solver on the GPU that `resources` names. `problem` must outlive it. The caller must
 * destroy `*solver` even if this fails. */
bsv_code bsv_gpu_solver_create(const bsv_problem *problem, const bsv_gpu_method_entry *method,
                               const bsv_resources *resources, bsv_gpu_solver **solver,
                               bsv_error *error);

/* Frees a solver, which may be NULL, and leaves the calling thread's CUDA context unchanged. */
void bsv_gpu_solver_destroy(bsv_gpu_solver *solver);

/* Makes the first try on every item, and returns when the results are in `batch`. For a resident
 * batch, `*needs_retry` tells whether any item is left to the retry. For a batch on the host it is
 * always true, as the caller can read the statuses itself. */
bsv_code bsv_gpu_solve(bsv_gpu_solver *solver, const bsv_batch *batch, bool *needs_retry,
                       bsv_error *error);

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

/* Queues the first try of a resident batch without waiting for it. It serves benchmarks of the
 * kernels alone. */
bsv_code bsv_gpu_solve_resident(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_error *error);

/* Returns the stream on which the solver queues its kernels. */
cudaStream_t bsv_gpu_solver_stream(const bsv_gpu_solver *solver);
