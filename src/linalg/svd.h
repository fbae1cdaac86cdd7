/* What the descriptors of svd and lstsq share, as both take an SVD. */
#pragma once

#include "core/method.h"

/* Returns whether our one-sided Jacobi SVD should be preferred to cuSOLVER's SVD on the GPU.
 * cuSOLVER has no batched SVD above n = 32, so ours is faster even for matrices far too large for
 * shared memory. The limit of 4,096 is there because our plain sums would lose digits over longer
 * columns. */
static inline bool bsv_jacobi_svd_is_faster(const bsv_problem *problem) {
    const bsv_operand *a = &problem->operands[0];
    return bsv_min(a->rows, a->columns) <= 256 && bsv_size_of(problem) <= 4096;
}
