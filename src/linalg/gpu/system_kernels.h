/* Launchers of the kernels for dense systems and inverses. All arrays are on the GPU. A status of
 * BSV_INACCURATE or BSV_NO_CONVERGENCE leaves the item to the retry. */
#pragma once

#include "cuda/device/crew_batch.h"
#include "cuda/device/small_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Systems A X = B for the fused kernel. */
typedef struct {
    bsv_hermitian_batch a; /* read as Hermitian only if `uplo` is a triangle or `assume` is SPD */
    bsv_assumption assume;
    int rhs_count;    /* the columns of B and X */
    const void *b;    /* NULL for the identity */
    int64_t b_stride; /* elements from item to item; 0 if all items share B */
    void *x;
    bsv_outcomes outcomes;
} bsv_solve_batch;

/* Solves systems of n ≤ 32 and sets their statuses. If the batch has residuals, it also computes
 * rcond, and bsv_launch_solve_check must follow. */
cudaError_t bsv_launch_solve(const bsv_solve_batch *batch, cudaStream_t stream);

/* Records the residuals of those systems. */
cudaError_t bsv_launch_solve_check(const bsv_solve_batch *batch, cudaStream_t stream);

/* The retry of dense systems and inverses. */
bsv_crew_launcher bsv_launch_system_retry;

/* Systems A X = B that are solved in stages, as (R A C) Y = R B and X = C Y, where R and C are the
 * scales of the packed A. Once A is factored and its rcond is estimated, the four launchers below
 * are called in their order. */
typedef struct {
    bsv_packed a;
    bsv_assumption assume;
    int32_t *places;          /* the position of each row after pivoting; NULL without pivoting */
    bsv_matrices b, x;        /* as stored; a `b` without data is the identity */
    void *logdet;             /* receives log det A of a Cholesky factorization, or is NULL */
    bsv_matrices y, products; /* workspace for Y and for (R A C) Y */
    bsv_outcomes outcomes;
} bsv_staged_solve;

/* Writes R B to `y`, with its rows in their places after pivoting. */
cudaError_t bsv_launch_load_rhs(const bsv_staged_solve *batch, cudaStream_t stream);

/* Overwrites `y` with the solution Y, by forward and back substitution. */
cudaError_t bsv_launch_substitute(const bsv_staged_solve *batch, cudaStream_t stream);

/* Stores X = C Y, or NaN for a failed item, and sets each status. With a check it also records
 * rcond. */
cudaError_t bsv_launch_store_solutions(const bsv_staged_solve *batch, cudaStream_t stream);

/* Records each item's residual. The caller must first compute `products`. */
cudaError_t bsv_launch_check_solutions(const bsv_staged_solve *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
