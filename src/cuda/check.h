/* Turns the status of a CUDA call into an error that names the call. */
#pragma once

#include <cuda_runtime_api.h>

#include "base/error.h"

/* Returns BSV_SUCCESS for cudaSuccess. Otherwise it sets `error` to a message with the name `call`,
 * and returns BSV_NO_MEMORY or BSV_FAILED. */
bsv_code bsv_check_cuda(cudaError_t status, const char *call, bsv_error *error);

/* Calls a function that returns a cudaError_t. On failure it sets the caller's variable `error` and
 * returns from the caller, as BSV_TRY does. */
#define CUDA_TRY(function, ...) BSV_TRY(bsv_check_cuda(function(__VA_ARGS__), #function, error))
