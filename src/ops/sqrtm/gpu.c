/* The GPU methods of sqrtm. */
#include "linalg/gpu/function.h"
#include "ops/sqrtm/kernels.h"

const bsv_gpu_method_entry bsv_sqrtm_gpu_methods[] = {
    {"block", false, &bsv_gpu_function, BSV_BY_OWN_KERNELS, bsv_launch_function_retry,
     bsv_launch_sqrtm, BSV_ROOT, "eigh"},
    {"syevd", false, &bsv_gpu_function, BSV_BY_VENDOR, bsv_launch_function_retry, bsv_launch_sqrtm,
     BSV_ROOT, "eigh"},
    {0},
};
