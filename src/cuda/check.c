#include "cuda/check.h"

bsv_code bsv_check_cuda(cudaError_t status, const char *call, bsv_error *error) {
    if (status == cudaSuccess)
        return BSV_SUCCESS;
    /* Clear the error, or the next library call would report it again. */
    (void)cudaGetLastError();
    bsv_error_set(error, status == cudaErrorMemoryAllocation ? BSV_NO_MEMORY : BSV_FAILED,
                  "%s failed: %s", call, cudaGetErrorString(status));
    return error->code;
}
