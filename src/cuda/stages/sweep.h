/* Launchers for building a sweep's items. All pointers are on the GPU. */
#pragma once

#include "core/sweep.h"
#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    bsv_sweep sweep;
    const bsv_move *moves; /* of its gather */
    int64_t move_count;
    const void *stored;          /* coefficients or points */
    bsv_matrices weights, items; /* a column for each item; the items' own shape */
} bsv_sweep_batch;

cudaError_t bsv_launch_sweep_weights(const bsv_sweep_batch *batch, cudaStream_t stream);

/* For a sweep with sizes: see BSV_SWEEP_NOISE_EPSILONS. */
cudaError_t bsv_launch_match_mirrors(const bsv_sweep_batch *batch, cudaStream_t stream);

/* After `count` items are solved, for a sweep with lines. */
cudaError_t bsv_launch_judge_cancellation(const bsv_sweep_batch *batch,
                                          const bsv_verdicts *verdicts, int64_t count,
                                          cudaStream_t stream);

/* For a gather. The items must hold zeros. */
cudaError_t bsv_launch_gather(const bsv_sweep_batch *batch, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
