/* The CPU back end: one of its methods, threaded over items. */
#pragma once

#include <stdatomic.h>

#include "core/backend.h"

typedef struct bsv_cpu_solver bsv_cpu_solver;

/* For each thread. */
int64_t bsv_cpu_workspace_bytes(const bsv_problem *problem, bsv_cpu_picker *pick);

/* `problem` must outlive the solver. */
bsv_code bsv_cpu_solver_create(const bsv_problem *problem, bsv_cpu_picker *pick, int threads,
                               bsv_cpu_solver **solver, bsv_error *error);
void bsv_cpu_solver_destroy(bsv_cpu_solver *solver);

/* Of a shared operand, which may then be another. */
void bsv_cpu_forget_factors(bsv_cpu_solver *solver);

/* Once `*interruption` is set, solving fails before its next item. The solver may be NULL. */
void bsv_cpu_watch(bsv_cpu_solver *solver, const atomic_bool *interruption);

bsv_code bsv_cpu_solve(bsv_cpu_solver *solver, const bsv_batch *batch, bsv_error *error);

/* Solves only the `count` items whose indices are listed. */
bsv_code bsv_cpu_solve_some(bsv_cpu_solver *solver, const bsv_batch *batch, const int64_t *items,
                            int64_t count, bsv_error *error);

bsv_text bsv_cpu_library_versions(void);
