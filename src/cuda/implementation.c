#include "cuda/implementation.h"

#include <string.h>

bsv_code bsv_gpu_upload(const bsv_gpu_context *context, const void *host, int64_t bytes,
                        void *device_pointer, bsv_error *error) {
    void *device = bsv_arena_take(&context->tables->arena, bytes, 1);
    memcpy(device_pointer, &device, sizeof device);
    if (!device || bytes == 0 || context->tables->is_filled)
        return BSV_SUCCESS;
    CUDA_TRY(cudaMemcpyAsync, device, host, (size_t)bytes, cudaMemcpyDefault, context->stream);
    CUDA_TRY(cudaStreamSynchronize, context->stream);
    return BSV_SUCCESS;
}
