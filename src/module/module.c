/* The entry point of the CUDA module: the table of functions that core/backend.h describes, and
 * those of them that find GPUs and manage memory. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cuda/device/probe.h"
#include "cuda/driver.h"
#include "cuda/solver.h"
#include "cuda/stages/steps.h"
#include "cuda/stages/view_copy.h"
#include "cuda/vendor/cudss.h"
#include "cuda/vendor/vendor.h"
#include "module/methods.h"

static bsv_code count_gpus(int *count, bsv_error *error) {
    int driver = 0, found = 0;
    *count = -1;
    CUDA_TRY(cudaDriverGetVersion, &driver);
    const cudaError_t status = driver == 0 ? cudaErrorNoDevice : cudaGetDeviceCount(&found);
    if (status == cudaErrorInsufficientDriver)
        return BSV_FAIL(
            error, BSV_FAILED,
            "the driver is too old: it supports CUDA %d.%d, and this build uses CUDA %d; %s",
            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
            driver >= 12000 ? "build with CUDA 12, as environment.yml does"
                            : "CUDA 12 needs driver 525, so ask for that, or use --device cpu");
    if (status != cudaErrorNoDevice && status != cudaErrorStubLibrary)
        BSV_TRY(bsv_check_cuda(status, "cudaGetDeviceCount", error));
    *count = found;
    if (driver == 0 || status == cudaErrorStubLibrary)
        return BSV_FAIL(error, BSV_FAILED,
                        "this node has no NVIDIA driver (on a cluster, only GPU nodes do)");
    return found > 0 ? BSV_SUCCESS
                     : BSV_FAIL(error, BSV_FAILED, "no GPU is visible to this process");
}

static bsv_code identify(int gpu, bsv_gpu_info *info, bsv_error *error) {
    struct cudaDeviceProp properties;
    CUDA_TRY(cudaGetDeviceProperties, &properties, gpu);
    *info = (bsv_gpu_info){.uuid = "GPU-",
                           .architecture = 10 * properties.major + properties.minor,
                           .total_memory = (int64_t)properties.totalGlobalMem,
                           .shared_memory = (int64_t)properties.sharedMemPerBlockOptin};
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    for (int i = 0; i < 16; i++)
        bsv_append(info->uuid, sizeof info->uuid, "%s%02x",
                   i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                   (unsigned char)properties.uuid.bytes[i]);
    return BSV_SUCCESS;
}

static bsv_code start(int gpu, bsv_gpu_info *info, bsv_error *error) {
    size_t free_memory = 0, total_memory = 0;
    CUDA_TRY(cudaSetDevice, gpu);
    const cudaError_t probed = bsv_probe_kernels();
    if (probed == cudaErrorNoKernelImageForDevice || probed == cudaErrorInvalidDeviceFunction ||
        probed == cudaErrorUnsupportedPtxVersion)
        return BSV_FAIL(error, BSV_FAILED,
                        "this build has no code for the %s; configure it with "
                        "-DCMAKE_CUDA_ARCHITECTURES=%d",
                        info->name, info->architecture);
    BSV_TRY(bsv_check_cuda(probed, "loading a kernel", error));
    CUDA_TRY(cudaMemGetInfo, &free_memory, &total_memory);
    info->free_memory = (int64_t)free_memory;
    return BSV_SUCCESS;
}

static bsv_code load_libraries(bsv_text *versions, bsv_error *error) {
    bsv_vendor vendor = {0};
    BSV_TRY(bsv_vendor_load(&vendor, BSV_CUBLAS | BSV_CUSOLVER, error));
    const int blas = vendor.cublas_version, solver = vendor.cusolver_version;
    snprintf(versions->text, sizeof versions->text, "cuBLAS %d.%d.%d, cuSOLVER %d.%d.%d",
             blas / 10000, blas / 100 % 100, blas % 100, solver / 10000, solver / 100 % 100,
             solver % 100);
    return BSV_SUCCESS;
}

static bsv_code library_versions(bsv_text *versions, bsv_error *error) {
    int driver = 0;
    CUDA_TRY(cudaDriverGetVersion, &driver);
    snprintf(versions->text, sizeof versions->text,
             "CUDA runtime %d.%d, built for %s and cuSOLVER %d.%d.%d", CUDART_VERSION / 1000,
             CUDART_VERSION % 1000 / 10, BSV_ARCHITECTURES, CUSOLVER_VER_MAJOR, CUSOLVER_VER_MINOR,
             CUSOLVER_VER_PATCH);
    if (driver > 0)
        bsv_append(versions->text, sizeof versions->text, ", driver for CUDA %d.%d", driver / 1000,
                   driver % 1000 / 10);
    return BSV_SUCCESS;
}

/* This asks for huge pages, which are pinned, filled and released faster than the pages of
 * cudaMallocHost. The size is rounded up to whole pages, because CUDA pins whole pages and would
 * otherwise include bytes of a neighbouring allocation. */
static bsv_code allocate_pinned(int gpu, int64_t bytes, void **memory, bsv_error *error) {
    const int64_t page = getpagesize(), huge_page = 2 * BSV_MIB;
    const size_t size = (size_t)bsv_mul(bsv_ceil_div(bytes, page), page);
    void *pages = NULL;
    CUDA_TRY(cudaSetDevice, gpu);
    if (posix_memalign(&pages, (size_t)huge_page, size) != 0)
        return BSV_FAIL(error, BSV_NO_MEMORY, "cannot allocate %s of host memory",
                        bsv_bytes_text(bytes).text);
    (void)madvise(pages, size, MADV_HUGEPAGE); /* only a hint: Linux may have no huge pages */
    const bsv_code code = bsv_check_cuda(cudaHostRegister(pages, size, cudaHostRegisterDefault),
                                         "cudaHostRegister", error);
    if (code == BSV_SUCCESS)
        *memory = pages;
    else
        free(pages);
    return code;
}

static void free_pinned(void *memory) {
    cudaHostUnregister(memory);
    free(memory);
}

static bsv_code wait_for_stream(int gpu, void *stream, bsv_error *error) {
    CUDA_TRY(cudaSetDevice, gpu);
    CUDA_TRY(cudaStreamSynchronize, stream);
    return BSV_SUCCESS;
}

/* cudaMemcpy to a GPU may return before the data have arrived, so this waits on a stream
 * instead. */
static bsv_code copy(void *to, const void *from, int64_t bytes, bsv_error *error) {
    CUDA_TRY(cudaMemcpyAsync, to, from, (size_t)bytes, cudaMemcpyDefault, cudaStreamPerThread);
    CUDA_TRY(cudaStreamSynchronize, cudaStreamPerThread);
    return BSV_SUCCESS;
}

static bsv_code allocate(int gpu, int64_t bytes, void **memory, bsv_error *error) {
    CUDA_TRY(cudaSetDevice, gpu);
    CUDA_TRY(cudaMalloc, memory, (size_t)bytes);
    return BSV_SUCCESS;
}

static void free_on_gpu(int gpu, void *memory) {
    void *callers_context = NULL;
    bsv_error unused;
    if (bsv_driver_save_context(&callers_context, &unused) || cudaSetDevice(gpu) != cudaSuccess)
        return;
    cudaFree(memory);
    bsv_driver_restore_context(callers_context, &unused);
}

static bsv_code copy_view(int gpu, const bsv_view_copy_job *job, void *stream, bsv_error *error) {
    CUDA_TRY(cudaSetDevice, gpu);
    CUDA_TRY(bsv_launch_view_copy, job, stream);
    return BSV_SUCCESS;
}

static bsv_code write_points(int gpu, const bsv_point_span *span, void *stream, bsv_error *error) {
    CUDA_TRY(cudaSetDevice, gpu);
    CUDA_TRY(bsv_launch_points, span, stream);
    return BSV_SUCCESS;
}

static bsv_code run_step(int gpu, const bsv_step *step, void *stream, bsv_error *error) {
    CUDA_TRY(cudaSetDevice, gpu);
    CUDA_TRY(bsv_launch_step, step, stream);
    return BSV_SUCCESS;
}

__attribute__((visibility("default"))) const bsv_gpu_backend bsv_gpu_module = {
    .version = BSV_VERSION,
    .count = count_gpus,
    .identify = identify,
    .start = start,
    .prefer_folders = bsv_vendor_prefer_folders,
    .load_libraries = load_libraries,
    .load_cudss = bsv_cudss_load,
    .library_versions = library_versions,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
    .locate = bsv_driver_locate,
    .wait = wait_for_stream,
    .copy = copy,
    .allocate = allocate,
    .free = free_on_gpu,
    .copy_view = copy_view,
    .write_points = write_points,
    .run_step = run_step,
    .save_context = bsv_driver_save_context,
    .restore_context = bsv_driver_restore_context,
    .forget_factors = bsv_gpu_forget_factors,
    .has_method = bsv_gpu_has_method,
    .create = bsv_gpu_solver_for_method,
    .can_enqueue = bsv_gpu_can_enqueue,
    .measure = bsv_gpu_measure,
    .solve = bsv_gpu_solve,
    .held_bytes = bsv_gpu_held_bytes,
    .fetch_retries = bsv_gpu_fetch_retries,
    .return_retries = bsv_gpu_return_retries,
    .destroy = bsv_gpu_solver_destroy,
};
