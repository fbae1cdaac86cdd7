/* The launchers of the first try of eig and of its retry. */
#pragma once

#include "cuda/device/crew_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

bsv_crew_launcher bsv_launch_eig, bsv_launch_eig_retry;

#ifdef __cplusplus
}
#endif
