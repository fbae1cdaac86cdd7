/* Launchers of the eigh kernels. All pointers are on the GPU. */
#pragma once

#include "hermitian.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_hermitian_batch a;
    int first, k; /* the subset */
    bsv_phase phase;
    double tolerance;
    void *values;
    void *vectors;  /* NULL for values only */
    void *spectrum; /* all n values of each scaled item; `fused` may be given NULL */
    uint8_t *status;
    float *residual;
} bsv_eigh_batch;

/* n ≤ 32. Sets everything but the residual. */
cudaError_t bsv_launch_eigh_fused(const bsv_eigh_batch *batch, cudaStream_t stream);

/* Turns what cuSOLVER left, column-major `basis` and batch->spectrum, into results and statuses. */
cudaError_t bsv_launch_eigh_finish(const bsv_eigh_batch *batch, const void *basis,
                                   const void *scales, const int *info, cudaStream_t stream);

/* The checks set the residual, and BSV_INACCURATE where it is too large. Each reads the results as
 * stored, and for values only also the spectrum outside the subset. */
cudaError_t bsv_launch_eigh_check_small(const bsv_eigh_batch *batch, cudaStream_t stream);

/* Any n, from the expanded items and, with vectors, the products A V (column-major) and VᴴV. */
cudaError_t bsv_launch_eigh_check_large(const bsv_eigh_batch *batch, const void *scaled,
                                        const void *scales, const void *product, const void *gram,
                                        cudaStream_t stream);

#ifdef __cplusplus
}
#endif
