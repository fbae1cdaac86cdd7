/* The implementation of the GPU methods of sqrtm, logm and powm: see function_kernels.h. Their
 * entries must say that they use eigh. */
#pragma once

#include "cuda/implementation.h"
#include "linalg/gpu/function_kernels.h"

extern const bsv_gpu_implementation bsv_gpu_function, bsv_gpu_exponential;
