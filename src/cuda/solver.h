/* A method together with its stream and GPU memory. */
#pragma once

#include "cuda/implementation.h"

/* Destroy the solver also after a failure. */
bsv_code bsv_gpu_solver_create(const bsv_problem *problem, const bsv_gpu_method_entry *method,
                               const bsv_resources *resources, bsv_gpu_solver **solver,
                               bsv_error *error);
void bsv_gpu_solver_destroy(bsv_gpu_solver *solver);

/* Returns when the results are there. */
bsv_code bsv_gpu_solve(bsv_gpu_solver *solver, const bsv_batch *batch, bool *needs_retry,
                       bsv_error *error);
bsv_code bsv_gpu_fetch_retries(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_batch *host,
                               bsv_error *error);
bsv_code bsv_gpu_return_retries(bsv_gpu_solver *solver, const bsv_batch *batch,
                                const bsv_batch *host, bsv_error *error);
void bsv_gpu_forget_factors(bsv_gpu_solver *solver);

/* For benchmarks of the kernels alone: it only queues a resident batch on the solver's stream. */
bsv_code bsv_gpu_solve_resident(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_error *error);
cudaStream_t bsv_gpu_solver_stream(const bsv_gpu_solver *solver);
