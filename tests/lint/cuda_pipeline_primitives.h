// See cuda_runtime.h in this folder.
#pragma once

#include <cuda_runtime.h>

__device__ void __pipeline_memcpy_async(void *to, const void *from, size_t bytes);
__device__ void __pipeline_commit();
__device__ void __pipeline_wait_prior(size_t batches);
