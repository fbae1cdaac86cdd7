/* Launchers of svd's kernels. All pointers are on the GPU. A status of BSV_INACCURATE or
 * BSV_NO_CONVERGENCE leaves the item to the retry. */
#pragma once

#include "linalg/gpu/factor_kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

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

cudaError_t bsv_launch_svd(const bsv_svd_batch *batch, cudaStream_t stream);

/* A wide A is packed as its adjoint. */
typedef struct {
    bsv_matrices stored;
    bsv_packed a;
    bsv_decomposition svd;
    bool is_wide;
    bsv_phase phase;
    void *values;
    bsv_matrices u, vh; /* as stored; no data for values only */
    /* For the check, in packed terms: the stored U, U S and V, then U S Vᴴ, UᴴU and VᴴV. */
    bsv_matrices left, weighted, right, products, left_gram, right_gram;
    bsv_verdicts verdicts;
} bsv_staged_svd;

cudaError_t bsv_launch_store_svd(const bsv_staged_svd *batch, cudaStream_t stream);
cudaError_t bsv_launch_reload_svd(const bsv_staged_svd *batch, cudaStream_t stream);
cudaError_t bsv_launch_check_svd(const bsv_staged_svd *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
