#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets `*flag` to 1 if any status leaves its item to the retry. Both are on the GPU. */
cudaError_t bsv_launch_find_doubts(const uint8_t *status, int64_t count, int *flag,
                                   cudaStream_t stream);

#ifdef __cplusplus
}
#endif
