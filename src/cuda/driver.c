#include "cuda/driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

static struct {
    __typeof__(cuCtxGetCurrent) *get_context;
    __typeof__(cuCtxSetCurrent) *set_context;
    __typeof__(cuPointerGetAttributes) *describe_pointer;
} driver;

/* The CUDA runtime has already loaded and initialized the driver, which is never unloaded. */
static void find_functions(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return;
    *(void **)&driver.get_context = dlsym(library, "cuCtxGetCurrent");
    *(void **)&driver.set_context = dlsym(library, "cuCtxSetCurrent");
    *(void **)&driver.describe_pointer = dlsym(library, "cuPointerGetAttributes");
}

static bsv_code load(bsv_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    if (!driver.get_context || !driver.set_context || !driver.describe_pointer)
        return BSV_FAIL(error, BSV_FAILED, "cannot load NVIDIA's driver, libcuda.so.1");
    return BSV_SUCCESS;
}

static bsv_code check(CUresult result, const char *call, bsv_error *error) {
    if (result != CUDA_SUCCESS)
        return BSV_FAIL(error, BSV_FAILED, "%s failed with the driver's error %d", call,
                        (int)result);
    return BSV_SUCCESS;
}

/* For memory that it does not know, the driver answers with zeros, which count as host memory. */
bsv_code bsv_driver_locate(const void *memory, bsv_memory_place *place, bsv_error *error) {
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, is_managed = 0;
    int gpu = -1;
    void *answers[] = {&type, &is_managed, &gpu};
    BSV_TRY(load(error));
    BSV_TRY(check(driver.describe_pointer(3, asked, answers, (CUdeviceptr)(uintptr_t)memory),
                  "cuPointerGetAttributes", error));
    const bool on_gpu = is_managed || type == CU_MEMORYTYPE_DEVICE;
    *place = (bsv_memory_place){on_gpu ? gpu : -1, .host_reaches = is_managed || !on_gpu};
    return BSV_SUCCESS;
}

bsv_code bsv_driver_save_context(void **context, bsv_error *error) {
    CUcontext current = NULL;
    BSV_TRY(load(error));
    BSV_TRY(check(driver.get_context(&current), "cuCtxGetCurrent", error));
    *context = current;
    return BSV_SUCCESS;
}

bsv_code bsv_driver_restore_context(void *context, bsv_error *error) {
    BSV_TRY(load(error));
    return check(driver.set_context(context), "cuCtxSetCurrent", error);
}
