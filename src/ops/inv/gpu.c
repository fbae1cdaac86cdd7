/* The GPU methods of inv. They are those of a dense `solve`, applied to A X = I. */
#include "linalg/gpu/system.h"

const bsv_gpu_method_entry bsv_inv_gpu_methods[] = {
    {"fused", false, &bsv_gpu_solve_fused, BSV_BY_OWN_KERNELS, .retry = bsv_launch_system_retry},
    {"block", false, &bsv_gpu_solve_staged, BSV_BY_OWN_KERNELS, .retry = bsv_launch_system_retry},
    {"cusolver", false, &bsv_gpu_solve_staged, BSV_BY_VENDOR, .retry = bsv_launch_system_retry},
    {0},
};
