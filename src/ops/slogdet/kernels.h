/* The launchers of the kernels of slogdet. All arrays are on the GPU. */
#pragma once

#include "cuda/device/crew_batch.h"
#include "linalg/gpu/sparse_kernels.h"
#include "linalg/gpu/system_kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Stores the determinant of each factored matrix of `batch` in `signs` and `logarithms`, or NaN for
 * a failed item, and sets each status. If the batch has residuals, it also records rcond and checks
 * the factors, with the one column of `batch->y` as scratch. */
cudaError_t bsv_launch_store_determinants(const bsv_staged_solve *batch, void *signs,
                                          void *logarithms, cudaStream_t stream);

/* Does all that for n ≤ 32 in one kernel, from the matrices as they are stored. The `x` of the
 * batch receives the signs. */
cudaError_t bsv_launch_small_determinants(const bsv_solve_batch *batch, void *logarithms,
                                          cudaStream_t stream);

/* Does the same for sparse factors, whose rows and columns together are permuted oddly if `is_odd`.
 */
cudaError_t bsv_launch_sparse_determinants(const bsv_sparse_batch *batch, bool is_odd,
                                           void *logarithms, cudaStream_t stream);

/* The retry of slogdet. */
bsv_crew_launcher bsv_launch_slogdet_retry;

#ifdef __cplusplus
}
#endif
