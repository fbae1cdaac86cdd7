/* The launcher of the kernel of slogdet. All arrays are on the GPU. */
#pragma once

#include "cuda/device/retry_batch.h"
#include "linalg/gpu/system_kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Stores the determinant of each factored matrix of `batch` in `signs` and `logarithms`, or NaN for
 * a failed item, and sets each status. If the batch has residuals, it also records rcond and checks
 * the factors, with the one column of `batch->y` as scratch. */
cudaError_t bsv_launch_store_determinants(const bsv_staged_solve *batch, void *signs,
                                          void *logarithms, cudaStream_t stream);

/* The retry of slogdet. */
bsv_retry_launcher bsv_launch_slogdet_retry;

#ifdef __cplusplus
}
#endif
