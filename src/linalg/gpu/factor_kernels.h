/* Launchers of our own factorizations of packed matrices, which give each matrix a thread block.
 * All arrays are on the GPU. */
#pragma once

#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The SVDs U S Vᴴ of tall or square matrices. */
typedef struct {
    void *values; /* real, in any order; each matrix has one for each of its columns */
    /* With values only, V may have no data. U may have more columns than there are values. */
    bsv_matrices u, v;
    bool v_is_adjoint; /* `v` holds Vᴴ */
} bsv_decomposition;

/* Overwrites each matrix, of at most BSV_BLOCK_MAX_SIZE rows, with L and U of P A = L U. It writes
 * n `places` for each matrix, where places[i] is the position to which row i has moved. A zero
 * pivot does not set `info`, but makes the solution non-finite. */
cudaError_t bsv_launch_block_lu(const bsv_packed *packed, int32_t *places, cudaStream_t stream);

/* Overwrites the lower triangle of each matrix, of at most BSV_BLOCK_EIGH_MAX_SIZE rows, with L of
 * A = L Lᴴ. It sets `info` for a matrix that is not positive definite. */
cudaError_t bsv_launch_block_cholesky(const bsv_packed *packed, cudaStream_t stream);

/* Computes the values of `svd` and, if `svd->v` has data, V and also U, which overwrites the
 * matrix. It sets `info` for a matrix that does not converge.
 *
 * `settled` is NULL, or is given by least squares, with a flag for each matrix that needs no SVD
 * and is skipped. If it is given, the columns of U whose singular value is zero stay zero. */
cudaError_t bsv_launch_block_svd(const bsv_packed *packed, const bsv_decomposition *svd,
                                 const uint8_t *settled, cudaStream_t stream);

/* Estimates `rcond` in the properties, from their `norm1` and from factors that are stored as in
 * LAPACK. `assume` tells which factors they are, and `places` is NULL without pivoting. `vectors`
 * is workspace of n elements for each matrix. */
cudaError_t bsv_launch_estimate_rcond(const bsv_packed *packed, bsv_assumption assume,
                                      const int32_t *places, void *vectors, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
