/* The launchers of eigh's kernels. All arrays are on the GPU. Each launcher queues its kernels on
 * `stream` and returns the error of the launch. A status of BSV_INACCURATE or BSV_NO_CONVERGENCE
 * leaves the item to the retry. */
#pragma once

#include "base/each_type.h"
#include "cuda/device/crew_batch.h"
#include "cuda/device/small_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The operands and results of a batch, as the caller stores them. */
typedef struct {
    bsv_hermitian_batch a, b; /* b has data only in a generalized problem */
    int first, k;             /* the subset: k eigenpairs, from index `first` */
    bsv_phase phase;
    void *values;          /* k reals for each item */
    void *vectors;         /* n × k for each item, or NULL for values only */
    void *spectrum;        /* all n values of each scaled item; `fused` may be given NULL */
    bsv_outcomes outcomes; /* the statuses and residuals, and their limits */
    bsv_gate gate;         /* for a standard problem that our own kernels solve */
} bsv_eigh_batch;

/* A launcher that serves one scalar type. */
typedef cudaError_t bsv_eigh_launcher(const bsv_eigh_batch *batch, cudaStream_t stream);

/* Solves A v = λ v up to bsv_fused_eigh_max_size. Writes the results and the statuses, but not the
 * residuals. */
bsv_eigh_launcher BSV_EACH_TYPE(bsv_launch_eigh_fused);

/* Solves again, in double precision, the positive definite items that bsv_launch_eigh_fused has
 * left to the retry, and makes them BSV_OK. It serves n ≤ 32, and leaves `spectrum` as it is. */
cudaError_t bsv_launch_graded_eigh(const bsv_eigh_batch *batch, cudaStream_t stream);

/* Solves A v = λ B v for n ≤ 32. Writes the results and the statuses. For values only it also
 * writes the residuals, if they are wanted. */
bsv_eigh_launcher BSV_EACH_TYPE(bsv_launch_pencil_fused);

/* Computes the residuals of bsv_launch_eigh_fused, from the results as they are stored. For values
 * only, it takes the eigenvalues outside the subset from `spectrum`. */
cudaError_t bsv_launch_eigh_check_small(const bsv_eigh_batch *batch, cudaStream_t stream);

/* For each item, the sums of the squared errors in `count` tiles. The first `of_product` of them
 * are those of A V − V Λ, and the others those of VᴴV − I. */
typedef struct {
    double *squares;
    int of_product, count;
} bsv_tile_errors;

/* The arrays of the methods that run in stages: pack, decompose, store and check. With a B, D is
 * the diagonal scale that takes B's diagonal near 1, and D B D = L Lᴴ. */
typedef struct {
    bsv_eigh_batch items;
    bsv_packed standard; /* A, or L⁻¹ D A D L⁻ᴴ */
    bsv_packed a, b;     /* only with a B: D A D, and D B D, which becomes L */
    /* The eigenvectors that are still to be stored, which start at the column `basis_first`. It has
     * no data if the eigensolver stores them itself. */
    bsv_matrices basis;
    int basis_first;
    bsv_tile_errors tile_errors; /* for the check of a standard problem */
    /* For the check with a B: D⁻¹ times the stored V, its products with the packed A and B, and the
     * Gram matrix VᴴBV. */
    bsv_matrices vectors, a_products, b_products, gram;
} bsv_staged_eigh;

/* Writes the results and the statuses, from `items.spectrum` and the eigenvectors in `basis`. It
 * undoes the scaling and applies the phase rule. A failed item gets NaN. */
cudaError_t bsv_launch_store_eigenpairs(const bsv_staged_eigh *batch, cudaStream_t stream);

/* Returns the numbers of tiles for k eigenvectors of n entries, with no `squares`. */
bsv_tile_errors bsv_count_error_tiles(bsv_type type, int n, int k);

/* Writes `batch->tile_errors`. */
cudaError_t bsv_launch_measure_tiles(const bsv_staged_eigh *batch, cudaStream_t stream);

/* Copies the stored eigenvectors of a generalized problem to `batch->vectors`, divided by D. */
cudaError_t bsv_launch_reload_vectors(const bsv_staged_eigh *batch, cudaStream_t stream);

/* Computes the residuals. If there are eigenvectors, the caller must first form `tile_errors` or,
 * with a B, `a_products`, `b_products` and `gram`. */
cudaError_t bsv_launch_check_eigenpairs(const bsv_staged_eigh *batch, cudaStream_t stream);

/* The retry of the standard problem. */
bsv_crew_launcher bsv_launch_eigh_retry;

#ifdef __cplusplus
}
#endif
