/* The launchers of cholesky's kernels. All arrays are on the GPU. Each launcher queues its kernel
 * on `stream` and returns the error of the launch. A status of BSV_INACCURATE or BSV_NO_CONVERGENCE
 * leaves the item to the retry. */
#pragma once

#include "cuda/device/crew_batch.h"
#include "cuda/device/small_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The operand and the results of the method `fused`, as the caller stores them. */
typedef struct {
    bsv_hermitian_batch a;
    void *factor, *logdet; /* L and log det A of each item */
    bsv_outcomes outcomes;
} bsv_cholesky_batch;

/* Factors each A, for n ≤ 32, and writes L, log det A and the status. A failed item gets NaN. */
cudaError_t bsv_launch_cholesky(const bsv_cholesky_batch *batch, cudaStream_t stream);

/* Above this size, bsv_launch_grid_cholesky is faster than the factorization and its check apart.
 */
enum { BSV_CHOLESKY_CHECK_MAX_SIZE = 16 };

/* Computes the residual and the rcond of each item, from the results of bsv_launch_cholesky. */
cudaError_t bsv_launch_cholesky_check(const bsv_cholesky_batch *batch, cudaStream_t stream);

/* The operand and the results of the kernel that gives a grid of threads to each item. */
typedef struct {
    bsv_stored a;
    bsv_matrices factor;
    void *logdet;
    bsv_outcomes outcomes;
} bsv_grid_cholesky;

enum { BSV_GRID_CHOLESKY_MAX_SIZE = 64 };

/* Writes L, log det A, the status and any residual and rcond. A failed item gets NaN. */
cudaError_t bsv_launch_grid_cholesky(const bsv_grid_cholesky *batch, cudaStream_t stream);

/* The arrays of the methods that run in stages: pack, factor, store and check. D is the diagonal
 * scale that takes A's diagonal near 1. */
typedef struct {
    bsv_packed a;                  /* D A D, and then its Cholesky factor F */
    bsv_matrices factor, products; /* L as it is stored, and F Fᴴ for the check */
    void *logdet;
    bsv_outcomes outcomes;
} bsv_staged_cholesky;

/* Writes L = D⁻¹ F, log det A and the status. A failed item gets NaN. If there is a check, it also
 * clears F above its diagonal, so that F Fᴴ can be formed by a general product. */
cudaError_t bsv_launch_store_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream);

/* Records the residual and the rcond of each item. The caller must first form `products`, and
 * estimate rcond with bsv_launch_estimate_rcond. */
cudaError_t bsv_launch_check_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream);

/* The retry of cholesky. */
bsv_crew_launcher bsv_launch_cholesky_retry;

#ifdef __cplusplus
}
#endif
