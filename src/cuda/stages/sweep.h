/* Launchers of the kernels that build a sweep's items (see core/sweep.h). All arrays are on the
 * GPU. */
#pragma once

#include "core/sweep.h"
#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One operand of a batch that is a sweep. */
typedef struct {
    bsv_sweep sweep; /* a copy whose arrays are on the GPU; `gather` is only tested for NULL */
    const bsv_move *moves; /* of the sweep's gather, if it has one */
    int64_t move_count;
    const void *stored; /* the batch's coefficients or points */
    /* `weights` is one matrix with a column for each item, and `items` receives the built
     * matrices. */
    bsv_matrices weights, items;
} bsv_sweep_batch;

/* Computes `weights` from the stored coefficients or points. Unless `axis` is BSV_NO_DERIVATIVE, it
 * computes their derivatives by that coordinate of the points. */
cudaError_t bsv_launch_sweep_weights(const bsv_sweep_batch *batch, int axis, cudaStream_t stream);

/* Computes `items` from the weights and the basis. */
cudaError_t bsv_launch_sum_terms(const bsv_sweep_batch *batch, cudaStream_t stream);

/* Makes each pair of entries aᵢⱼ and aⱼᵢ exact conjugates if they differ only by the rounding of
 * the sum (see BSV_SWEEP_NOISE_EPSILONS). The sweep must have `sizes`. */
cudaError_t bsv_launch_match_mirrors(const bsv_sweep_batch *batch, cudaStream_t stream);

/* Returns whether a sweep has planes, and few enough terms for the next launcher. */
bool bsv_can_sum_planes(const bsv_sweep *sweep, bsv_type type);

/* Does the work of the three launchers above for such a sweep, and needs no `weights`. */
cudaError_t bsv_launch_sum_planes(const bsv_sweep_batch *batch, int axis, cudaStream_t stream);

/* Divides the rcond of each of `count` solved items by the factor by which its terms cancel, and
 * leaves the item to the retry if the quotient is below `least_rcond`. The sweep must have
 * `lines`. */
cudaError_t bsv_launch_judge_cancellation(const bsv_sweep_batch *batch,
                                          const bsv_outcomes *outcomes, int64_t count,
                                          cudaStream_t stream);

/* Does the same with known `cancellations`, of which there is one for each item, or with
 * `is_shared` one for all. `type` is the problem's. */
cudaError_t bsv_launch_apply_cancellations(bsv_type type, const double *cancellations,
                                           bool is_shared, const bsv_outcomes *outcomes,
                                           int64_t count, cudaStream_t stream);

/* Adds each stored value to the entries that `moves` name. The items must hold zeros before. */
cudaError_t bsv_launch_gather(const bsv_sweep_batch *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
