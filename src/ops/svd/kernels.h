/* The launchers of svd's kernels. All arrays are on the GPU. Each launcher queues its kernels on
 * `stream` and returns the error of the launch. A status of BSV_INACCURATE or BSV_NO_CONVERGENCE
 * leaves the item to the retry. */
#pragma once

#include "cuda/device/crew_batch.h"
#include "linalg/gpu/factor_kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The operand and the results of the method `fused`, as the caller stores them: `count` matrices of
 * m rows and n columns. */
typedef struct {
    bsv_type type;
    int m, n;
    bool column_major;
    bsv_phase phase;
    int64_t count;
    const void *a;
    void *values, *u, *vh; /* `u` and `vh` are NULL for values only */
    bsv_outcomes outcomes;
} bsv_svd_batch;

/* Decomposes each A, for m, n ≤ 32. Writes the results and the statuses. */
cudaError_t bsv_launch_svd(const bsv_svd_batch *batch, cudaStream_t stream);

/* Computes the residuals, from the results of bsv_launch_svd as they are stored. */
cudaError_t bsv_launch_svd_check(const bsv_svd_batch *batch, cudaStream_t stream);

/* The arrays of the methods that run in stages: pack, factor, store and check. */
typedef struct {
    bsv_matrices stored;   /* A as the caller stores it */
    bsv_packed a;          /* A, scaled; a wide A is packed as its adjoint */
    bsv_decomposition svd; /* of the packed matrix */
    bool is_wide;          /* A has more columns than rows */
    bsv_phase phase;
    void *values;       /* the stored singular values */
    bsv_matrices u, vh; /* as they are stored; their data is NULL for values only */
    /* For the check: U, U S and V, read back from the results, and then U S Vᴴ, UᴴU and VᴴV. They
     * are the factors of the packed matrix, so for a wide A the roles of U and V are exchanged. */
    bsv_matrices left, weighted, right, products, left_gram, right_gram;
    bsv_outcomes outcomes;
} bsv_staged_svd;

/* Writes the results and the statuses from `svd`. It sorts the singular values, undoes the scaling
 * and applies the phase rule. A failed item gets NaN. */
cudaError_t bsv_launch_store_svd(const bsv_staged_svd *batch, cudaStream_t stream);

/* Fills `left`, `weighted` and `right` from the stored results. */
cudaError_t bsv_launch_reload_svd(const bsv_staged_svd *batch, cudaStream_t stream);

/* Computes the residuals. If there are singular vectors, the caller must first form `products`,
 * `left_gram` and `right_gram`. */
cudaError_t bsv_launch_check_svd(const bsv_staged_svd *batch, cudaStream_t stream);

/* The retry of svd. */
bsv_crew_launcher bsv_launch_svd_retry;

#ifdef __cplusplus
}
#endif
