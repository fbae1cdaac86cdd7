/* Launchers of the steps between packed matrices and results. All pointers are on the GPU. A status
 * of BSV_INACCURATE or BSV_NO_CONVERGENCE leaves the item to the retry. */
#pragma once

#include "packed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* (R A C) Y = R B, and X = C Y. */
typedef struct {
    bsv_packed a;
    bsv_assumption assume;
    int32_t *places;   /* of the rows, after pivoting */
    bsv_matrices b, x; /* as stored; a b without data is the identity */
    bsv_matrices y, products;
    bsv_verdicts verdicts;
} bsv_staged_solve;

/* In this order, once A is factored and its rcond is estimated. The check needs (R A C) Y as
 * products. */
cudaError_t bsv_launch_load_sides(const bsv_staged_solve *batch, cudaStream_t stream);
cudaError_t bsv_launch_substitute(const bsv_staged_solve *batch, cudaStream_t stream);
cudaError_t bsv_launch_store_solutions(const bsv_staged_solve *batch, cudaStream_t stream);
cudaError_t bsv_launch_check_solutions(const bsv_staged_solve *batch, cudaStream_t stream);

typedef struct {
    bsv_packed a;
    bsv_matrices factor, products; /* L as stored, and the packed factor times its adjoint */
    void *logdet;
    bsv_verdicts verdicts;
} bsv_staged_cholesky;

/* The check needs the estimate of rcond too. */
cudaError_t bsv_launch_store_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream);
cudaError_t bsv_launch_check_cholesky(const bsv_staged_cholesky *batch, cudaStream_t stream);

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
    void *vectors; /* rows + columns for each right side */
    float *errors; /* of each right side; negative if it is not finite */
    int32_t *rank;
    bsv_verdicts verdicts;
} bsv_staged_lstsq;

enum { BSV_REFLECTION_ELEMENTS = 4 };

cudaError_t bsv_launch_block_qr(const bsv_staged_lstsq *batch, cudaStream_t stream);
cudaError_t bsv_launch_least_squares(const bsv_staged_lstsq *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
