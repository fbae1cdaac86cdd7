/* While a thread records, our launchers add their kernels to a CUDA graph instead of queuing them.
 * CUDA's own capture of a stream would do the same, but meanwhile no other thread of the caller's
 * program could wait for the GPU. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes this thread record into the empty `graph`. NULL ends the recording. */
void bsv_record_into(cudaGraph_t graph);

bool bsv_is_recording(void);

/* Adds a kernel that runs after the one that was added before. */
cudaError_t bsv_record_kernel(const struct cudaKernelNodeParams *kernel);

#ifdef __cplusplus
}
#endif
