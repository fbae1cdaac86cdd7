/* The launcher that copies between a caller's strided array and a packed one, both on the GPU. */
#pragma once

#include <cuda_runtime_api.h>

#include "core/view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As bsv_view_copy. The elements must be aligned to their size. */
cudaError_t bsv_launch_view_copy(const bsv_view_copy_job *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
