/* Launchers of the eigh kernels. All pointers are on the GPU. */
#pragma once

#include "cuda/device/small_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_hermitian_batch a, b; /* b has data only in a generalized problem */
    int first, k;             /* the subset */
    bsv_phase phase;
    void *values;
    void *vectors;  /* NULL for values only */
    void *spectrum; /* all n values of each scaled item; `fused` may be given NULL */
    bsv_verdicts verdicts;
} bsv_eigh_batch;

/* n ≤ 32. They set everything but the residual; the second sets that too for values only. */
cudaError_t bsv_launch_eigh_fused(const bsv_eigh_batch *batch, cudaStream_t stream);
cudaError_t bsv_launch_pencil_fused(const bsv_eigh_batch *batch, cudaStream_t stream);

/* n ≤ 32, without a B. It reads the results as stored, and for values only also the spectrum
 * outside the subset. */
cudaError_t bsv_launch_eigh_check_small(const bsv_eigh_batch *batch, cudaStream_t stream);

typedef struct {
    bsv_eigh_batch items;
    bsv_packed standard; /* A, or L⁻¹ A L⁻ᴴ; then its eigenvectors */
    bsv_packed a, b;     /* of a generalized problem, balanced by B's diagonal */
    /* For the check: the stored V in that balance, A V, B V, and VᴴV or VᴴBV. */
    bsv_matrices vectors, a_products, b_products, gram;
} bsv_staged_eigh;

typedef struct {
    void *values; /* ascending */
    void *bands;  /* 2 n reals for each item */
    void *z;      /* n² reals for each item, or NULL for values only */
} bsv_block_eigh;

/* n ≤ 64. Replaces each matrix by its eigenvectors. */
cudaError_t bsv_launch_block_eigh(const bsv_packed *packed, const bsv_block_eigh *work,
                                  cudaStream_t stream);

cudaError_t bsv_launch_store_eigenpairs(const bsv_staged_eigh *batch, cudaStream_t stream);
cudaError_t bsv_launch_reload_vectors(const bsv_staged_eigh *batch, cudaStream_t stream);
cudaError_t bsv_launch_check_eigenpairs(const bsv_staged_eigh *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
