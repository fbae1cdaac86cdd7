/* Launchers of the kernels for sparse systems. All arrays are on the GPU. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "batchsolve.h"
#include "cuda/device/properties.h"
#include "linalg/gpu/frontal.h"
#include "sparse/steps.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The pattern, the workspace, the operands and the results of a batch of sparse systems. */
typedef struct {
    bsv_type type;
    int32_t rows, columns;
    const int32_t *row_start, *column, *column_start, *row, *position; /* as in bsv_pattern */
    bool least_squares; /* if so, A is scaled only as a whole */

    /* A thread block has `threads` threads, and serves `lanes` matrices or right-hand sides at once
     * (see cuda/device/team.cuh). Their factors, scales and vectors are interleaved element by
     * element, so these arrays have room for a multiple of `lanes`. */
    int lanes, threads;
    int line_lanes;      /* the threads that share a row or a column of A; 1 unless `lanes` is 1 */
    int64_t slots;       /* the elements of `factors` for each matrix */
    const int32_t *slot; /* the slot of each entry of A; NULL for dense column-major factors */
    void *factors;       /* R A C, which `lu` and `dense` overwrite with their factors */
    void *scales;        /* for each matrix, the row scales R and then the column scales C */
    bsv_matrix_properties *properties;
    /* Workspace for each right-hand side: `rows` elements, and any that a frontal solve needs. */
    void *vectors;
    void *estimate_vectors; /* the same for each matrix */
    double *progress;       /* for each right-hand side, what lasts between the stepwise kernels */
    /* The residual of each right-hand side. It is negative if b is not finite, and Inf if x needs
     * the retry whatever its residual is. */
    float *errors;

    /* The position of each row and of each column after reordering. For dense factors, `row_place`
     * has a list for each matrix, and `column_place` is NULL. */
    int32_t *row_place;
    const int32_t *column_place;
    /* The programs of the sparse LU and of its triangular solves. */
    bsv_steps steps[BSV_STEPS_COUNT];
    bsv_frontal_batch frontal; /* zeros unless the factors are frontal */

    /* The members of a positive definite A, which are otherwise NULL. `a` is then `hermitian`, the
     * matrix of the lower triangle of `given_a`. */
    const void *given_a;
    void *hermitian;
    double hermitian_tolerance;
    double *log_determinants; /* of each matrix */
    void *logdet;             /* the result; it may be NULL */

    int64_t items, matrices; /* `matrices` is 1 if all items share A, and otherwise `items` */
    int64_t rhs_count;       /* the columns of b */
    bool column_major;       /* the storage order of b and x */
    const void *a, *b;
    int64_t a_stride, b_stride; /* elements from item to item; 0 for a shared operand */
    void *x;
    void *rcond;   /* may be NULL */
    int32_t *rank; /* may be NULL */
    /* An item is left to the retry if its residual or its componentwise error is above its limit,
     * or if its rcond is below `least_rcond`. */
    double tolerance, componentwise_limit, least_rcond;
    uint8_t *status;
    float *residual; /* may be NULL */
} bsv_sparse_batch;

/* Screens and scales each matrix, writes it to its slots in `factors`, and sets its properties. */
cudaError_t bsv_launch_sparse_prepare(const bsv_sparse_batch *batch, cudaStream_t stream);

/* Factors each matrix in place, by the program steps[BSV_FACTOR]. */
cudaError_t bsv_launch_sparse_factor(const bsv_sparse_batch *batch, cudaStream_t stream);

/* Sets `log_determinants` from the frontal factors of Hermitian matrices. A matrix with a pivot
 * that is not positive is left to the retry. */
cudaError_t bsv_launch_judge_pivots(const bsv_sparse_batch *batch, cudaStream_t stream);

/* With `estimates`, it estimates the rcond of each matrix from its sparse or dense LU factors. With
 * `solves`, it solves for each right-hand side, refines x, and sets `errors`. */
cudaError_t bsv_launch_sparse_solve(const bsv_sparse_batch *batch, bool estimates, bool solves,
                                    cudaStream_t stream);

/* The same two for factors that a library holds, which solves the vectors in place between the
 * steps. `lanes` must be 1. The estimate has the steps 0 to 3, and its second solve is transposed.
 * The refinement has finished once a step after step 0 leaves `*goes_on` unset. */
cudaError_t bsv_launch_estimate_step(const bsv_sparse_batch *batch, int step, cudaStream_t stream);
cudaError_t bsv_launch_refinement_step(const bsv_sparse_batch *batch, int step, bool *goes_on,
                                       cudaStream_t stream);

/* Writes one right-hand side of each item to `vectors`, for cuSOLVER's QR. If `rhs` ≥ 0 it is that
 * column of b, scaled and reordered. A negative `rhs` gives a probe, which is a random vector.
 * `lanes` must be 1. */
cudaError_t bsv_launch_qr_load(const bsv_sparse_batch *batch, int64_t rhs, cudaStream_t stream);

/* Takes cuSOLVER's `solutions` for the `rhs` that bsv_launch_qr_load was given. For a column of b,
 * it stores x and sets `errors`. For a probe, it lowers the matrix's estimate of rcond, and leaves
 * the item to the retry unless the estimate is above `least_rcond`. */
cudaError_t bsv_launch_qr_collect(const bsv_sparse_batch *batch, int64_t rhs, const void *solutions,
                                  double least_rcond, cudaStream_t stream);

/* Sets each item's status, residual, and rcond or rank, from the properties and `errors`. */
cudaError_t bsv_launch_sparse_conclude(const bsv_sparse_batch *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
