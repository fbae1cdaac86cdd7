/* What the descriptors of eigh and of the Hermitian matrix functions share. */
#pragma once

#include "core/bounds.h"
#include "core/method.h"

/* The bytes of shared memory that the method `block` of eigh needs at least. The reduction has four
 * vectors and one for each warp, and divide and conquer about 32 real numbers for each column. */
static inline int64_t bsv_block_eigh_shared_memory(const bsv_problem *problem) {
    const int64_t warps = bsv_ceil_div(bsv_size_of(problem), 32);
    const int64_t of_row = bsv_max((4 + warps) * bsv_type_size(problem->type),
                                   28 * bsv_type_size(bsv_type_real(problem->type)) + 28);
    return 32 * warps * of_row + BSV_STATIC_SHARED_BYTES;
}

/* The largest n of the method `fused` of eigh. */
static inline int64_t bsv_fused_eigh_max_size(const bsv_problem *problem) {
    return problem->type == BSV_FLOAT32 && problem->operand_count == 1
               ? BSV_FUSED_FLOAT32_EIGH_MAX_SIZE
               : BSV_FUSED_MAX_SIZE;
}
