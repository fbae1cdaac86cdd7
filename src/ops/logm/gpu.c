/* The GPU methods of logm. */
#include "linalg/gpu/function.h"
#include "ops/logm/kernels.h"

const bsv_gpu_method_entry bsv_logm_gpu_methods[] = {
    {"block", false, &bsv_gpu_function, BSV_BY_OWN_KERNELS, bsv_launch_function_retry,
     bsv_launch_logm, BSV_LOGARITHM, "eigh"},
    {"syevd", false, &bsv_gpu_function, BSV_BY_VENDOR, bsv_launch_function_retry, bsv_launch_logm,
     BSV_LOGARITHM, "eigh"},
    {0},
};
