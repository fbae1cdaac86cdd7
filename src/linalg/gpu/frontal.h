/* The multifrontal factorization on the GPU, for a batch of matrices with one tree of
 * sparse/front_tree.h. With the diagonal D of the pivots, it computes
 *
 *     A = C D⁻¹ Rᵀ,
 *
 * where the lower triangles C and R have the diagonal D. The first half of the factors holds C, and
 * the second R, each with D⁻¹ in the place of its diagonal. For a Hermitian A, R is the conjugate
 * of C, and D is real. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "batchsolve.h"
#include "sparse/front_tree.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_front_tree tree; /* its arrays are on the GPU */
    int halves;          /* 2, or 1 for Hermitian matrices */
    /* These have a part for each matrix. `values` holds the entries of A in their slots. */
    void *values, *factors, *updates;
    const bool *is_wanted; /* NULL, or whether each matrix is to be factored */
} bsv_frontal_batch;

/* Factors `count` matrices. `plan` is the host's copy of the tree. A zero pivot leaves
 * factors that are not finite. */
cudaError_t bsv_launch_frontal_factor(const bsv_frontal_batch *batch, const bsv_front_tree *plan,
                                      bsv_type type, int64_t count, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
