/* A batch of Hermitian matrices as stored, and its launchers. All pointers are on the GPU. */
#pragma once

#include <cuda_runtime_api.h>

#include "batchsolve.h"
#include "ops/options.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_type type;
    int n;
    bool column_major;
    bsv_uplo uplo;
    double tolerance; /* of asymmetry, as a share of the largest entry */
    int64_t count;
    const void *data;
} bsv_hermitian_batch;

/* Screens each item and writes the whole matrix that it stands for, times its `scales` entry, to
 * the column-major `scaled`. A non-finite item becomes zero. `status` may be NULL. */
cudaError_t bsv_launch_expand_hermitian(const bsv_hermitian_batch *batch, void *scaled,
                                        void *scales, uint8_t *status, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
