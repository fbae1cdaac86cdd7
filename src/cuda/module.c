/* The entry point of the CUDA module, and what it tells about the GPUs. */
#include <cusolver_common.h>
#include <stdio.h>

#include "cuda/kernels/probe.h"
#include "cuda/solver.h"

static bsv_code count_gpus(int *count, bsv_error *error) {
    int driver = 0;
    CUDA_TRY(cudaDriverGetVersion, &driver);
    if (driver == 0)
        return BSV_FAIL(error, BSV_FAILED, "this node has no NVIDIA driver");
    const cudaError_t status = cudaGetDeviceCount(count);
    if (status == cudaErrorInsufficientDriver)
        return BSV_FAIL(error, BSV_FAILED,
                        "the driver supports CUDA %d.%d, but this build uses CUDA %d; build with "
                        "an older toolkit",
                        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (status == cudaErrorNoDevice || (status == cudaSuccess && *count == 0))
        return BSV_FAIL(error, BSV_FAILED, "no GPU is visible to this process");
    return bsv_check_cuda(status, "cudaGetDeviceCount", error);
}

static bsv_code describe(int gpu, bsv_gpu_info *info, bsv_error *error) {
    struct cudaDeviceProp properties;
    size_t free_memory = 0, total_memory = 0;
    CUDA_TRY(cudaSetDevice, gpu);
    CUDA_TRY(cudaGetDeviceProperties, &properties, gpu);
    const cudaError_t probed = bsv_probe_kernels();
    if (probed == cudaErrorNoKernelImageForDevice || probed == cudaErrorInvalidDeviceFunction)
        return BSV_FAIL(error, BSV_FAILED,
                        "this build has no code for the %s; configure it with "
                        "-DCMAKE_CUDA_ARCHITECTURES=%d%d",
                        properties.name, properties.major, properties.minor);
    BSV_TRY(bsv_check_cuda(probed, "loading a kernel", error));
    CUDA_TRY(cudaMemGetInfo, &free_memory, &total_memory);

    *info = (bsv_gpu_info){.uuid = "GPU-", .free_memory = (int64_t)free_memory};
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    for (int i = 0; i < 16; i++)
        bsv_append(info->uuid, sizeof info->uuid, "%s%02x",
                   i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                   (unsigned char)properties.uuid.bytes[i]);
    return BSV_SUCCESS;
}

static bsv_code library_versions(bsv_text *versions, bsv_error *error) {
    int driver = 0;
    CUDA_TRY(cudaDriverGetVersion, &driver);
    snprintf(versions->text, sizeof versions->text,
             "CUDA runtime %d.%d, driver for CUDA %d.%d, built for cuSOLVER %d.%d.%d",
             CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, driver / 1000, driver % 1000 / 10,
             CUSOLVER_VER_MAJOR, CUSOLVER_VER_MINOR, CUSOLVER_VER_PATCH);
    return BSV_SUCCESS;
}

static bsv_code allocate_pinned(int gpu, int64_t bytes, void **memory, bsv_error *error) {
    CUDA_TRY(cudaSetDevice, gpu);
    CUDA_TRY(cudaMallocHost, memory, (size_t)bytes);
    return BSV_SUCCESS;
}

static void free_pinned(void *memory) {
    cudaFreeHost(memory);
}

__attribute__((visibility("default"))) const bsv_gpu_backend bsv_gpu_module = {
    .version = BSV_VERSION,
    .count = count_gpus,
    .describe = describe,
    .library_versions = library_versions,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
    .create = bsv_gpu_solver_create,
    .solve = bsv_gpu_solve,
    .destroy = bsv_gpu_solver_destroy,
};
