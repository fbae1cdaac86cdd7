/* The launcher of the kernel of logm for general matrices. */
#pragma once

#include "cuda/device/crew_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

bsv_crew_launcher bsv_launch_logm;

#ifdef __cplusplus
}
#endif
