/* The GPU method of pinv, which is one kernel. */
#include "cuda/crews.h"
#include "ops/pinv/kernels.h"

const bsv_gpu_method_entry bsv_pinv_gpu_methods[] = {
    {"fused", false, &bsv_gpu_by_crews, BSV_BY_OWN_KERNELS, .retry = bsv_launch_pinv_retry,
     .first_try = bsv_launch_pinv},
    {0},
};
