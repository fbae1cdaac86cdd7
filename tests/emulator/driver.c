/* The driver of the emulator. Every array counts as managed memory, which both sides can reach. */
#include <cuda.h>

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    (void)ctx;
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUDA declares it so
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr) {
    (void)ptr;
    for (unsigned i = 0; i < numAttributes; i++)
        *(int *)data[i] = attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED;
    return CUDA_SUCCESS;
}
