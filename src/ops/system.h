/* The operations on A x = b. */
#pragma once

#include "ops/operation.h"
#include "ops/refinement.h"

/* Indices of the results. The inverse is the x of b = I. There is no rcond with no_check. */
enum { BSV_SYSTEM_X, BSV_SOLVE_RCOND = 1, BSV_LSTSQ_RANK = 1 };

extern const bsv_operation bsv_solve_operation, bsv_inv_operation, bsv_lstsq_operation;
