/* Our eigensolver for packed Hermitian matrices up to n = BSV_BLOCK_EIGH_MAX_SIZE. Each of its
 * steps is a kernel:
 *
 *     T = Qᴴ A Q    the reduction to a real tridiagonal matrix (reduction.cu)
 *     T = Z Λ Zᵀ    divide and conquer (divide_and_conquer.cu)
 *     V = Q Z       the back-transformation (back_transformation.cu)
 *
 * All arrays are on the GPU. */
#pragma once

#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_matrices matrices; /* scaled to a largest entry near 1; they are only read */
    int *info;             /* is set for a matrix whose results cannot be used */
    void *spectrum;        /* receives the n eigenvalues of each matrix, ascending */
    /* These receive the eigenvectors from the index `first` on, one in each column, with the phase
     * rule applied. They have no data for values only. */
    bsv_matrices vectors;
    int first;
    bsv_phase phase;
    bsv_gate gate;

    void *bands;      /* 2 n reals for each item: the diagonal of T, and then its off-diagonal */
    void *reflectors; /* n (n + 1) / 2 entries for each item, which stand for Q */
    /* For each item, what shared memory cannot hold during the reduction, and then Z by rows. */
    void *scratch;
} bsv_eigensolver;

/* Returns the bytes of `scratch` for each item. */
int64_t bsv_eigensolver_scratch_bytes(bsv_type type, int n);

/* Writes `bands` and, if there are `vectors`, `reflectors`. */
cudaError_t bsv_launch_reduction(const bsv_eigensolver *solver, cudaStream_t stream);

/* Writes `spectrum` and, if there are `vectors`, the columns of Z that they need. */
cudaError_t bsv_launch_divide_and_conquer(const bsv_eigensolver *solver, cudaStream_t stream);

/* Writes `vectors`. */
cudaError_t bsv_launch_back_transformation(const bsv_eigensolver *solver, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
