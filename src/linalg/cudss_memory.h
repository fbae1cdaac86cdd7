/* The memory of the method `cudss`, which must be known before cuDSS is loaded. */
#pragma once

#include "core/problem.h"

/* Returns the numbers that cuDSS is expected to hold for one matrix. Its ordering is its own, so
 * this allows for half as many again as ours gives. */
static inline int64_t bsv_cudss_factor_numbers(const bsv_problem *problem) {
    const bsv_analysis *analysis = problem->analysis;
    const double entries = bsv_factor_entries(analysis, analysis->ordering.place != NULL);
    return (int64_t)(entries < 0x1p50 ? 1.5 * entries : 0x1p50) + problem->pattern->count;
}

/* Returns the GPU memory that cuDSS is expected to allocate for that many matrices. */
static inline int64_t bsv_cudss_bytes(const bsv_problem *problem, int64_t matrices) {
    return bsv_mul(bsv_cudss_factor_numbers(problem),
                   bsv_add(bsv_mul(matrices, bsv_type_size(problem->type)), sizeof(int32_t)));
}
