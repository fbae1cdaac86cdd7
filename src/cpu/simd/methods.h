/* The method `simd`: one small matrix for each vector lane. */
#pragma once

#include "cpu/method.h"
#include "ops/backend.h"

#define BSV_SIMD_COPIES(name)                                                                      \
    BSV_EACH_TYPE(name##_portable), BSV_EACH_TYPE(name##_avx2), BSV_EACH_TYPE(name##_avx512)
extern const bsv_cpu_method BSV_SIMD_COPIES(bsv_simd_eigh);
extern const bsv_cpu_method BSV_SIMD_COPIES(bsv_simd_solve);
extern const bsv_cpu_method BSV_SIMD_COPIES(bsv_simd_cholesky);

/* The copy for this processor, or NULL if `id` is not one of these. */
const bsv_cpu_method *bsv_simd_method(bsv_method_id id, bsv_type type);
