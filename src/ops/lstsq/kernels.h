/* The launchers of lstsq's kernels. All arrays are on the GPU. Each launcher queues its kernels on
 * `stream` and returns the error of the launch. A status of BSV_INACCURATE or BSV_NO_CONVERGENCE
 * leaves the item to the retry. */
#pragma once

#include "cuda/device/crew_batch.h"
#include "linalg/gpu/factor_kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fits as the caller stores them, for the methods that are one kernel. */
typedef struct {
    bsv_matrices a, b, x;
    double rcond;         /* singular values up to rcond times the largest count as zero */
    bool scales_for_rank; /* the rank must be that of the equilibrated matrix */
    int32_t *rank;        /* of each item, or −1 if it failed */
    bsv_outcomes outcomes;
} bsv_fused_lstsq;

/* Writes x, the rank, the status and any residual of each fit. */
typedef cudaError_t bsv_lstsq_launcher(const bsv_fused_lstsq *batch, cudaStream_t stream);

/* The methods `fused` and `jacobi`. */
bsv_lstsq_launcher bsv_launch_fused_lstsq, bsv_launch_jacobi_lstsq;

/* The arrays of a batch of dense least-squares problems. An item is solved by its QR factors if
 * they prove that its matrix has full rank, and otherwise by its SVD. */
typedef struct {
    bsv_matrices stored, b, x; /* A, b and x as the caller stores them */
    bsv_packed a;              /* A, scaled; a wide A is packed as its adjoint */
    bsv_decomposition svd;
    uint8_t *has_full_rank; /* a flag for each matrix; NULL if the method has no QR */
    bsv_matrices qr;        /* R, with the vectors of the reflectors below it */
    void *qr_scratch;       /* as large as `qr`, for what does not fit in shared memory */
    void *reflections;      /* the scalars of each column's reflector */
    double rcond;           /* singular values up to rcond times the largest count as zero */
    bool scales_for_rank;   /* the rank must be that of the equilibrated matrix */
    void *vectors;          /* workspace: m + n elements for each right-hand side */
    float *errors;          /* the residual of each right-hand side; negative if b is not finite */
    int32_t *rank;          /* of each item, or −1 if it failed */
    bsv_outcomes outcomes;
} bsv_staged_lstsq;

/* The room for one column in `reflections`, in elements of the matrix's type. */
enum { BSV_REFLECTION_ELEMENTS = 4 };

/* Computes the QR factors of each packed matrix, which it leaves unchanged. Sets `has_full_rank`,
 * and an estimate of rcond in the matrix's properties. */
cudaError_t bsv_launch_block_qr(const bsv_staged_lstsq *batch, cudaStream_t stream);

/* Does what bsv_launch_block_svd does with `has_full_rank`, but faster and only for up to 32 rows.
 */
cudaError_t bsv_launch_small_svd(const bsv_staged_lstsq *batch, cudaStream_t stream);

/* Solves for every right-hand side, and writes x, the rank, the status and any residual. The caller
 * must first compute the SVD of each matrix that `has_full_rank` does not mark. */
cudaError_t bsv_launch_least_squares(const bsv_staged_lstsq *batch, cudaStream_t stream);

/* The retry of dense items. */
bsv_crew_launcher bsv_launch_lstsq_retry;

#ifdef __cplusplus
}
#endif
