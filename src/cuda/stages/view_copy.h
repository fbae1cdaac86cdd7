/* The launchers that fill the buffer of a run on the GPU: from a caller's strided array, or with
 * the points of a grid. */
#pragma once

#include <cuda_runtime_api.h>

#include "core/point_span.h"
#include "core/view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Queues the copy that `job` describes, which bsv_view_copy does for host memory. The elements must
 * have 1, 4, 8 or 16 bytes, and be aligned to their size. */
cudaError_t bsv_launch_view_copy(const bsv_view_copy_job *job, cudaStream_t stream);

/* Queues the writing of a span's points. */
cudaError_t bsv_launch_points(const bsv_point_span *span, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
