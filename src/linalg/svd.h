/* What the descriptors of the operations that take an SVD share. */
#pragma once

#include "core/method.h"

/* Whether our one-sided Jacobi is to be preferred on the GPU. cuSOLVER has no batched SVD above 32,
 * so ours wins well beyond shared memory. Its plain sums would lose digits over longer columns. */
static inline bool bsv_jacobi_svd_is_faster(const bsv_problem *problem) {
    const bsv_operand *a = &problem->operands[0];
    return bsv_min(a->rows, a->columns) <= 256 && bsv_size_of(problem) <= 4096;
}
