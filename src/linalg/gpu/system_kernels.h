/* Launchers of the kernels for dense systems and inverses. All pointers are on the GPU. A status of
 * BSV_INACCURATE or BSV_NO_CONVERGENCE leaves the item to the retry. */
#pragma once

#include "cuda/device/small_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_hermitian_batch a; /* it is Hermitian only with an uplo, or by `assume` */
    bsv_assumption assume;
    int rhs_count;
    const void *b; /* NULL for the identity */
    int64_t b_stride;
    void *x;
    bsv_verdicts verdicts;
} bsv_solve_batch;

cudaError_t bsv_launch_solve(const bsv_solve_batch *batch, cudaStream_t stream);

/* (R A C) Y = R B, and X = C Y. */
typedef struct {
    bsv_packed a;
    bsv_assumption assume;
    int32_t *places;   /* of the rows, after pivoting */
    bsv_matrices b, x; /* as stored; a b without data is the identity */
    bsv_matrices y, products;
    bsv_verdicts verdicts;
} bsv_staged_solve;

/* In this order, once A is factored and its rcond is estimated. The check needs (R A C) Y as
 * products. */
cudaError_t bsv_launch_load_rhs(const bsv_staged_solve *batch, cudaStream_t stream);
cudaError_t bsv_launch_substitute(const bsv_staged_solve *batch, cudaStream_t stream);
cudaError_t bsv_launch_store_solutions(const bsv_staged_solve *batch, cudaStream_t stream);
cudaError_t bsv_launch_check_solutions(const bsv_staged_solve *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
