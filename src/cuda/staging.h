/* Takes a batch on the host through the GPU. */
#pragma once

#include "cuda/solver_state.h"

/* Copies in, solves and copies out a batch that is within the solver's capacity, and waits for the
 * results. */
bsv_code bsv_solve_staged(bsv_gpu_solver *solver, const bsv_batch *host, bsv_error *error);
