/* The GPU method of expm, which is one kernel. */
#include "cuda/crews.h"
#include "ops/expm/kernels.h"

const bsv_gpu_method_entry bsv_expm_gpu_methods[] = {
    {"fused", false, &bsv_gpu_by_crews, BSV_BY_OWN_KERNELS, .retry = bsv_launch_expm_retry,
     .first_try = bsv_launch_expm},
    {0},
};
