/* Launchers of our factorizations of packed matrices. All pointers are on the GPU. */
#pragma once

#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A tall or square matrix as U S Vᴴ. The values come in any order. */
typedef struct {
    void *values;
    bsv_matrices u, v; /* no data for values only; U may have more columns than there are values */
    bool v_is_adjoint;
} bsv_decomposition;

/* Our own routines, which give a block to each matrix. The SVD leaves U in place of the matrix, and
 * passes over those that are `settled`, which may be NULL. */
cudaError_t bsv_launch_block_lu(const bsv_packed *packed, int32_t *places, cudaStream_t stream);
cudaError_t bsv_launch_block_cholesky(const bsv_packed *packed, cudaStream_t stream);
cudaError_t bsv_launch_block_svd(const bsv_packed *packed, const bsv_decomposition *svd,
                                 const uint8_t *settled, cudaStream_t stream);

/* Sets the properties' rcond, from factors as LAPACK leaves them. `places` is NULL without
 * pivoting, and `vectors` has room for one for each matrix. */
cudaError_t bsv_launch_estimate_rcond(const bsv_packed *packed, bsv_assumption assume,
                                      const int32_t *places, void *vectors, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
