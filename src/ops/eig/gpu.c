/* The GPU method of eig, which is one kernel. */
#include "cuda/crews.h"
#include "ops/eig/kernels.h"

const bsv_gpu_method_entry bsv_eig_gpu_methods[] = {
    {"fused", false, &bsv_gpu_by_crews, BSV_BY_OWN_KERNELS, .retry = bsv_launch_eig_retry,
     .first_try = bsv_launch_eig},
    {0},
};
