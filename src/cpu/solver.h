/* The CPU back end, which runs one method with the items of a batch divided among threads. */
#pragma once

#include <stdatomic.h>

#include "core/backend.h"

/* A CPU method together with a workspace for each thread. */
typedef struct bsv_cpu_solver bsv_cpu_solver;

/* Returns the workspace that each thread needs for the method that `pick` gives. */
int64_t bsv_cpu_workspace_bytes(const bsv_problem *problem, bsv_cpu_picker *pick);

/* Returns what the method's libraries are expected to allocate beside that. It is freed after each
 * item, unless the items share their matrix. */
int64_t bsv_cpu_heap_bytes(const bsv_problem *problem, bsv_cpu_picker *pick);

/* Sets `*solver` to a new solver for the method that `pick` gives. `problem` must outlive the
 * solver. Destroy the solver even after a failure. */
bsv_code bsv_cpu_solver_create(const bsv_problem *problem, bsv_cpu_picker *pick, int threads,
                               bsv_cpu_solver **solver, bsv_error *error);

/* Frees a solver, which may be NULL. */
void bsv_cpu_solver_destroy(bsv_cpu_solver *solver);

/* Discards the factors of a shared operand, so that the next batch may share another matrix. The
 * solver may be NULL. */
void bsv_cpu_forget_factors(bsv_cpu_solver *solver);

/* Makes solving fail before its next item once `*interruption` is true. The solver may be NULL. */
void bsv_cpu_watch(bsv_cpu_solver *solver, const atomic_bool *interruption);

/* Solves every item of `batch`, and writes its results, statuses and residuals. */
bsv_code bsv_cpu_solve(bsv_cpu_solver *solver, const bsv_batch *batch, bsv_error *error);

/* Solves only the `count` items of `batch` whose indices are listed in `items`. */
bsv_code bsv_cpu_solve_some(bsv_cpu_solver *solver, const bsv_batch *batch, const int64_t *items,
                            int64_t count, bsv_error *error);

/* Returns the version and configuration of OpenBLAS, and the instruction set that `simd` uses. */
bsv_text bsv_cpu_library_versions(void);
