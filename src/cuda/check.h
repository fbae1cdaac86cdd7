/* Turns the status of a CUDA call into an error that names the call. */
#pragma once

#include <cuda_runtime_api.h>

#include "base/error.h"

bsv_code bsv_check_cuda(cudaError_t status, const char *call, bsv_error *error);

/* These return on failure, like BSV_TRY, and use the caller's `error`. */
#define CUDA_TRY(function, ...) BSV_TRY(bsv_check_cuda(function(__VA_ARGS__), #function, error))
