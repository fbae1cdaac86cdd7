/* The GPU method of expm. */
#include "linalg/gpu/function.h"
#include "ops/expm/kernels.h"

const bsv_gpu_method_entry bsv_expm_gpu_methods[] = {
    {"fused", false, &bsv_gpu_exponential, BSV_BY_OWN_KERNELS, bsv_launch_expm_retry,
     bsv_launch_expm, BSV_EXPONENTIAL, "eigh"},
    {0},
};
