/* The GPU method of qr, which is one kernel. */
#include "cuda/crews.h"
#include "ops/qr/kernels.h"

const bsv_gpu_method_entry bsv_qr_gpu_methods[] = {
    {"fused", false, &bsv_gpu_by_crews, BSV_BY_OWN_KERNELS, .first_try = bsv_launch_qr},
    {0},
};
