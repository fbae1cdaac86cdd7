/* Finds the code of a GPU method from the names of the method and its operation. */
#pragma once

#include "core/method.h"
#include "cuda/solver.h"

/* Sets `*solver` to a new solver for the GPU method that `method` describes. Destroy the solver
 * even after a failure. */
bsv_code bsv_gpu_solver_for_method(const bsv_problem *problem, const bsv_method *method,
                                   const bsv_resources *resources, bsv_gpu_solver **solver,
                                   bsv_error *error);

/* Returns whether the module has code for that method of that operation. It needs no GPU. */
bool bsv_gpu_has_method(const bsv_operation *operation, const bsv_method *method);
