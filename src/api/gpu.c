#include "api/gpu.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* The module lies beside the program. */
static bsv_code module_path(char *path, size_t size, bsv_error *error) {
    const ssize_t length = readlink("/proc/self/exe", path, size - 1);
    if (length < 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot find the program's folder");
    path[length] = '\0';
    char *slash = strrchr(path, '/');
    *(slash ? slash + 1 : path) = '\0';
    bsv_append(path, size, "%s", "libbatchsolve_cuda.so");
    return BSV_SUCCESS;
}

bool bsv_gpu_module_exists(void) {
    char path[PATH_MAX];
    bsv_error ignored;
    return BSV_WITH_CUDA || (!module_path(path, sizeof path, &ignored) && access(path, F_OK) == 0);
}

bsv_code bsv_gpu_backend_load(const bsv_gpu_backend **backend, bsv_error *error) {
    if (!bsv_gpu_module_exists())
        return BSV_FAIL(
            error, BSV_FAILED,
            "this batchsolve was built without CUDA; for GPUs, build it with nvcc on the PATH");
    char path[PATH_MAX];
    BSV_TRY(module_path(path, sizeof path, error));
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *backend = module ? dlsym(module, BSV_GPU_MODULE_SYMBOL) : NULL;
    if (!*backend)
        return BSV_FAIL(error, BSV_FAILED, "cannot load the CUDA module: %s", dlerror());
    if (strcmp((*backend)->version, bsv_version()) != 0)
        return BSV_FAIL(error, BSV_FAILED, "%s is from batchsolve %s, and this is %s", path,
                        (*backend)->version, bsv_version());
    return BSV_SUCCESS;
}
