/* The launcher of the first try of qr. */
#pragma once

#include "cuda/device/crew_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

bsv_crew_launcher bsv_launch_qr;

#ifdef __cplusplus
}
#endif
