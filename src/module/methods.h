/* The GPU's methods of all operations, by name. */
#pragma once

#include "core/method.h"
#include "cuda/solver.h"

/* Makes a solver for the GPU method that `method` describes. Destroy it also after a failure. */
bsv_code bsv_gpu_solver_for_method(const bsv_problem *problem, const bsv_method *method,
                                   const bsv_resources *resources, bsv_gpu_solver **solver,
                                   bsv_error *error);

/* Whether the module has code for that method of that operation. It needs no GPU. */
bool bsv_gpu_has_method(const bsv_operation *operation, const bsv_method *method);
