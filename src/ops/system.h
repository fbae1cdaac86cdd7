/* The operations on A x = b. */
#pragma once

#include "ops/operation.h"
#include "ops/refinement.h"

/* Indices of the results. The inverse is the x of b = I. There is no rcond with no_check. */
enum { BSV_SYSTEM_X, BSV_SOLVE_RCOND = 1, BSV_LSTSQ_RANK = 1 };

static inline bool bsv_has_rank(const bsv_problem *problem) {
    return problem->results[BSV_LSTSQ_RANK].is_integer;
}

/* The largest componentwise error that a sparse first try may leave. */
double bsv_sparse_componentwise_limit(const bsv_problem *problem);

extern const bsv_operation bsv_solve_operation, bsv_inv_operation, bsv_lstsq_operation;
