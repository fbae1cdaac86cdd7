/* The descriptions of the GPU methods `lu` and `frontal`, which solve and slogdet share. */
#pragma once

#include "core/method.h"

/* The `why_not` of sparse methods that cannot serve --assume spd, and --assume lower or upper. */
const char *bsv_why_not_definite(const bsv_problem *problem);
const char *bsv_why_not_triangular(const bsv_problem *problem);

/* The `suits`, `gpu_bytes` and `analyze` of `lu`. */
bool bsv_repays_lu_program(const bsv_problem *problem);
int64_t bsv_sparse_lu_bytes(const bsv_problem *problem, int64_t matrices);
bsv_code bsv_analyze_for_pivots(bsv_analysis *analysis, const bsv_analysis_input *input,
                                bsv_error *error);

/* Those of `frontal`. */
bool bsv_repays_fronts(const bsv_problem *problem);
int64_t bsv_frontal_bytes(const bsv_problem *problem, int64_t matrices);
bsv_code bsv_analyze_for_fronts(bsv_analysis *analysis, const bsv_analysis_input *input,
                                bsv_error *error);

/* The entries for the list in a descriptor. */
#define BSV_SPARSE_LU_METHOD                                                                       \
    {                                                                                              \
        "lu", "our own sparse LU, with pivots that the batch shares", BSV_DEVICE_GPU,              \
            .is_sparse = true, .why_not = bsv_why_not_definite, .suits = bsv_repays_lu_program,    \
            .gpu_bytes = bsv_sparse_lu_bytes, .analyze = bsv_analyze_for_pivots                    \
    }
#define BSV_FRONTAL_METHOD                                                                         \
    {                                                                                              \
        "frontal", "our own multifrontal LU, for patterns that fill in", BSV_DEVICE_GPU,           \
            .is_sparse = true, .why_not = bsv_why_not_triangular, .suits = bsv_repays_fronts,      \
            .gpu_bytes = bsv_frontal_bytes, .analyze = bsv_analyze_for_fronts                      \
    }
