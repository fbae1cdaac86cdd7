/* Launchers of lstsq's kernels. All pointers are on the GPU. A status of BSV_INACCURATE or
 * BSV_NO_CONVERGENCE leaves the item to the retry. */
#pragma once

#include "linalg/gpu/factor_kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A wide A is packed as its adjoint. A matrix is solved by its QR factors where they prove that it
 * has full rank, and else by its SVD. */
typedef struct {
    bsv_matrices stored, b, x;
    bsv_packed a;
    bsv_decomposition svd;
    uint8_t *has_full_rank; /* NULL without QR */
    bsv_matrices qr;        /* the reflectors, below R */
    void *qr_scratch;
    void *reflections; /* BSV_REFLECTION_ELEMENTS for each column */
    double rcond;
    bool scales_for_rank;
    void *vectors; /* rows + columns for each right-hand side */
    float *errors; /* of each right-hand side; negative if it is not finite */
    int32_t *rank;
    bsv_verdicts verdicts;
} bsv_staged_lstsq;

enum { BSV_REFLECTION_ELEMENTS = 4 };

cudaError_t bsv_launch_block_qr(const bsv_staged_lstsq *batch, cudaStream_t stream);
cudaError_t bsv_launch_least_squares(const bsv_staged_lstsq *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
