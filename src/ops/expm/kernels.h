/* The launchers of the first try of expm and of its retry. */
#pragma once

#include "cuda/device/crew_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

bsv_crew_launcher bsv_launch_expm, bsv_launch_expm_retry;

#ifdef __cplusplus
}
#endif
