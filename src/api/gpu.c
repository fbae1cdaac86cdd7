#include "api/gpu.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MODULE_NAME "libbatchsolve_cuda.so"

/* Writes to `path` where the module would be in `folder`, which is relative to the folder of
 * `file`. Returns whether it is there. */
static bool is_beside(const char *file, const char *folder, char path[PATH_MAX]) {
    if (!realpath(file, path))
        return false;
    strrchr(path, '/')[1] = '\0';
    bsv_append(path, PATH_MAX, "%s" MODULE_NAME, folder);
    return access(path, F_OK) == 0;
}

/* Writes the module's path to `path`, and returns whether it was found. The module lies beside the
 * library or the program, or in the library folder of an installed program. */
static bool find_module(char path[PATH_MAX]) {
    static const char anchor = 0;
    Dl_info own;
    const bool in_library = dladdr(&anchor, &own) && strstr(own.dli_fname, "libbatchsolve.so");
    const char *file = in_library ? own.dli_fname : "/proc/self/exe";
    return is_beside(file, "", path) || is_beside(file, BSV_LIBRARIES_FROM_PROGRAM "/", path);
}

bool bsv_gpu_module_exists(void) {
    char path[PATH_MAX];
    return BSV_WITH_CUDA || find_module(path);
}

/* The module is never unloaded, so after the first call dlopen finds it by its name alone. */
bsv_code bsv_gpu_backend_load(const bsv_gpu_backend **backend, bsv_error *error) {
    char path[PATH_MAX] = MODULE_NAME;
    void *module = dlopen(MODULE_NAME, RTLD_NOW | RTLD_NOLOAD);
    if (!module && !find_module(path))
        return BSV_FAIL(error, BSV_FAILED, "%s",
                        BSV_WITH_CUDA ? "the CUDA module " MODULE_NAME
                                        " is missing from this batchsolve's folder"
                                      : "this batchsolve was built without CUDA; for GPUs, build "
                                        "it with nvcc on the PATH");
    if (!module)
        module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *backend = module ? dlsym(module, BSV_GPU_MODULE_SYMBOL) : NULL;
    if (!*backend)
        return BSV_FAIL(error, BSV_FAILED, "cannot load the CUDA module: %s", dlerror());
    if (strcmp((*backend)->version, bsv_version()) != 0)
        return BSV_FAIL(error, BSV_FAILED, "%s is from batchsolve %s, and this is %s", path,
                        (*backend)->version, bsv_version());
    return BSV_SUCCESS;
}
