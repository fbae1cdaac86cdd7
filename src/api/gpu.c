#include "api/gpu.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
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
 * library, the Python extension or the program, or in the library folder of an installed program.
 */
static bool find_module(char path[PATH_MAX]) {
    static const char anchor = 0;
    Dl_info own;
    struct link_map *object = NULL;
    const bool in_library = dladdr1(&anchor, &own, (void **)&object, RTLD_DL_LINKMAP) && object &&
                            *object->l_name; /* the program itself has no name there */
    const char *file = in_library ? object->l_name : "/proc/self/exe";
    return is_beside(file, "", path) || is_beside(file, BSV_LIBRARIES_FROM_PROGRAM "/", path);
}

bool bsv_gpu_module_exists(void) {
    char path[PATH_MAX];
    return BSV_WITH_CUDA || find_module(path);
}

static const char *_Atomic preferred_folders = "";

void bsv_gpu_prefer_folders(const char *folders) {
    preferred_folders = folders;
}

static bsv_code load(const bsv_gpu_backend **backend, bsv_error *error) {
    char path[PATH_MAX];
    if (!find_module(path))
        return BSV_FAIL(error, BSV_FAILED, "%s",
                        BSV_WITH_CUDA ? "the CUDA module " MODULE_NAME
                                        " is missing from this batchsolve's folder"
                                      : "this batchsolve was built without CUDA; for GPUs, build "
                                        "it with nvcc on the PATH");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *backend = module ? dlsym(module, BSV_GPU_MODULE_SYMBOL) : NULL;
    if (!*backend)
        return BSV_FAIL(error, BSV_FAILED, "cannot load the CUDA module: %s", dlerror());
    if (strcmp((*backend)->version, bsv_version()) != 0)
        return BSV_FAIL(error, BSV_FAILED, "%s is from batchsolve %s, and this is %s", path,
                        (*backend)->version, bsv_version());
    (*backend)->prefer_folders(preferred_folders);
    return BSV_SUCCESS;
}

/* The module is never unloaded. Threads that load it at the same time all get the same one. */
bsv_code bsv_gpu_backend_load(const bsv_gpu_backend **backend, bsv_error *error) {
    static const bsv_gpu_backend *_Atomic loaded;
    *backend = loaded;
    if (*backend)
        return BSV_SUCCESS;
    BSV_TRY(load(backend, error));
    loaded = *backend;
    return BSV_SUCCESS;
}

bsv_code bsv_gpu_load_cudss(bsv_text *version, bsv_error *error) {
    const bsv_gpu_backend *backend = NULL;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    return backend->load_cudss(version, error);
}
