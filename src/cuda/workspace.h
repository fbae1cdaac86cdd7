/* The GPU memory of a solver. Its tables are its own. Its workspace is either its own too, or is
 * lent by the caller for one call. */
#pragma once

#include "cuda/solver_state.h"

/* Allocates and fills the solver's tables. */
bsv_code bsv_workspace_fill_tables(bsv_gpu_solver *solver, bsv_error *error);

/* Lays the solver out in its own workspace, which the first call allocates. */
bsv_code bsv_workspace_use_own(bsv_gpu_solver *solver, bsv_error *error);

/* Sets `*bytes` to the size of the workspace that a caller lends for `count` items. */
bsv_code bsv_workspace_measure(bsv_gpu_solver *solver, int64_t count, int64_t *bytes,
                               bsv_error *error);

/* Lays the solver out in `memory`, which has the size that was measured for `count` items. */
bsv_code bsv_workspace_borrow(bsv_gpu_solver *solver, int64_t count, void *memory,
                              bsv_error *error);
