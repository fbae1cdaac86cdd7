/* The description of the GPU method `lu`, which solve and slogdet share. */
#pragma once

#include "core/method.h"

/* Its `suits`, `gpu_bytes` and `analyze`. */
bool bsv_repays_lu_program(const bsv_problem *problem);
int64_t bsv_sparse_lu_bytes(const bsv_problem *problem, int64_t matrices);
bsv_code bsv_analyze_for_pivots(bsv_analysis *analysis, const bsv_analysis_input *input,
                                bsv_error *error);

/* The entry for the list in a descriptor. */
#define BSV_SPARSE_LU_METHOD                                                                       \
    {                                                                                              \
        "lu", "our own sparse LU, with pivots that the batch shares", BSV_DEVICE_GPU,              \
            .is_sparse = true, .suits = bsv_repays_lu_program, .gpu_bytes = bsv_sparse_lu_bytes,   \
            .analyze = bsv_analyze_for_pivots                                                      \
    }
