/* Launchers of the kernels for sparse systems. All pointers are on the GPU. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "batchsolve.h"
#include "cuda/device/properties.h"
#include "sparse/steps.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_type type;
    int32_t rows, columns;
    const int32_t *row_start, *column, *column_start, *row, *position; /* as in bsv_pattern */
    bool least_squares; /* then A is scaled only as a whole */

    /* A block serves `lanes` matrices or right-hand sides at once, whose arrays below are
     * interleaved element by element. So each array has room for a multiple of `lanes`. */
    int lanes, threads;
    int64_t slots;       /* of a matrix in `factors` */
    const int32_t *slot; /* where each entry of A goes; NULL for a dense matrix by columns */
    void *factors;
    void *scales; /* R, then C */
    bsv_matrix_properties *properties;
    void *vectors; /* `rows` for each right-hand side */
    float *errors; /* of each right-hand side; negative if it is not finite, Inf if x is in doubt */

    /* Where a row's and a column's entries lie in a vector. For dense factors, `row_place` has a
     * list for each matrix, and `column_place` is NULL. */
    int32_t *row_place;
    const int32_t *column_place;
    bsv_steps steps[BSV_STEPS_COUNT];

    int64_t items, matrices; /* one matrix serves all items, or each has its own */
    int64_t rhs_count;       /* columns of b */
    bool column_major;
    const void *a, *b;
    int64_t a_stride, b_stride; /* in elements; 0 if shared */
    void *x;
    void *rcond;   /* may be NULL */
    int32_t *rank; /* may be NULL */
    double tolerance, componentwise_limit, least_rcond;
    uint8_t *status;
    float *residual; /* may be NULL */
} bsv_sparse_batch;

/* Screens and scales each matrix into its slots, and sets its properties. */
cudaError_t bsv_launch_sparse_prepare(const bsv_sparse_batch *batch, cudaStream_t stream);

/* Factors by batch->steps. */
cudaError_t bsv_launch_sparse_factor(const bsv_sparse_batch *batch, cudaStream_t stream);

/* With either kind of factors: estimates rcond; solves, refines and sets the errors. */
cudaError_t bsv_launch_sparse_estimate(const bsv_sparse_batch *batch, cudaStream_t stream);
cudaError_t bsv_launch_sparse_solve(const bsv_sparse_batch *batch, cudaStream_t stream);

/* Around cuSOLVER's QR, with `lanes` 1. A `rhs` from 0 is a column of b; a negative one is a
 * random probe, which puts a matrix in doubt unless its rcond is surely above `least_rcond`. */
cudaError_t bsv_launch_qr_load(const bsv_sparse_batch *batch, int64_t rhs, cudaStream_t stream);
cudaError_t bsv_launch_qr_collect(const bsv_sparse_batch *batch, int64_t rhs, const void *solutions,
                                  double least_rcond, cudaStream_t stream);

/* From the properties and the errors to each item's status, residual, and rcond or rank. */
cudaError_t bsv_launch_sparse_conclude(const bsv_sparse_batch *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
