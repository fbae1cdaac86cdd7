/* Launches the steps of the stages (stages/step.h). All their arrays are on the GPU. */
#pragma once

#include <cuda_runtime_api.h>

#include "stages/step.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Queues the work of one step. */
cudaError_t bsv_launch_step(const bsv_step *step, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
