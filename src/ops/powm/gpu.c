/* The GPU methods of powm. */
#include "linalg/gpu/function.h"

const bsv_gpu_method_entry bsv_powm_gpu_methods[] = {
    {"block", false, &bsv_gpu_function, BSV_BY_OWN_KERNELS, bsv_launch_function_retry, NULL,
     BSV_POWER, "eigh"},
    {"syevd", false, &bsv_gpu_function, BSV_BY_VENDOR, bsv_launch_function_retry, NULL, BSV_POWER,
     "eigh"},
    {0},
};
