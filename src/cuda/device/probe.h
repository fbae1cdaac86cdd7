/* Tests whether this build's kernels can run on a GPU, by asking CUDA about an empty kernel. */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fails if this build holds no code that the current GPU can run. */
cudaError_t bsv_probe_kernels(void);

#ifdef __cplusplus
}
#endif
