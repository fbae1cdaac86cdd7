/* Launchers of cholesky's kernels. All pointers are on the GPU. A status of BSV_INACCURATE or
 * BSV_NO_CONVERGENCE leaves the item to the retry. */
#pragma once

#include "cuda/device/small_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_hermitian_batch a;
    void *factor, *logdet;
    bsv_verdicts verdicts;
} bsv_cholesky_batch;

cudaError_t bsv_launch_cholesky(const bsv_cholesky_batch *batch, cudaStream_t stream);
/* It follows that, and sets the residual and the condition. */
cudaError_t bsv_launch_cholesky_check(const bsv_cholesky_batch *batch, cudaStream_t stream);

typedef struct {
    bsv_packed a;
    bsv_matrices factor, products; /* L as stored, and the packed factor times its adjoint */
    void *logdet;
    bsv_verdicts verdicts;
} bsv_staged_cholesky;

/* The check needs the estimate of rcond too. */
cudaError_t bsv_launch_store_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream);
cudaError_t bsv_launch_check_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
