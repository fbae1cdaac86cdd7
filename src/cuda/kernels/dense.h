/* Launchers of our kernels for dense items of up to 32 rows and columns. All pointers are on the
 * GPU. A status of BSV_INACCURATE or BSV_NO_CONVERGENCE leaves the item to the retry. */
#pragma once

#include "hermitian.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_hermitian_batch a;
    void *factor, *logdet;
    bsv_verdicts verdicts;
} bsv_cholesky_batch;

typedef struct {
    bsv_hermitian_batch a; /* it is Hermitian only with an uplo, or by `assume` */
    bsv_assumption assume;
    int sides;
    const void *b; /* NULL for the identity */
    int64_t b_stride;
    void *x;
    bsv_verdicts verdicts;
} bsv_solve_batch;

typedef struct {
    bsv_type type;
    int m, n;
    bool column_major;
    bsv_phase phase;
    int64_t count;
    const void *a;
    void *values, *u, *vh; /* the last two are NULL for values only */
    bsv_verdicts verdicts;
} bsv_svd_batch;

cudaError_t bsv_launch_cholesky(const bsv_cholesky_batch *batch, cudaStream_t stream);
/* It follows that, and sets the residual and the condition. */
cudaError_t bsv_launch_cholesky_check(const bsv_cholesky_batch *batch, cudaStream_t stream);
cudaError_t bsv_launch_solve(const bsv_solve_batch *batch, cudaStream_t stream);
cudaError_t bsv_launch_svd(const bsv_svd_batch *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
