/* The launcher that copies between a caller's strided array and a packed one, both on the GPU. */
#pragma once

#include <cuda_runtime_api.h>

#include "core/view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Queues the copy that `job` describes, which bsv_view_copy does for host memory. The elements must
 * have 1, 4, 8 or 16 bytes, and be aligned to their size. */
cudaError_t bsv_launch_view_copy(const bsv_view_copy_job *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
