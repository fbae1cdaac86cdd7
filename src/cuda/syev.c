#include "cuda/syev.h"

#include <limits.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/system.h"

enum { MAX_BATCHED_ITEMS = 32768, LAST_VERSION_NEEDING_ZEROS = 110701 };
#define LOWER CUBLAS_FILL_MODE_LOWER

typedef struct {
    bsv_syev *syev;
    int64_t count;
    void *matrices, *values;
    int *info;
} call;

bsv_code bsv_syev_open(bsv_syev *syev, bsv_syev_routine routine, bsv_type type, int n, bool vectors,
                       cudaStream_t stream, bsv_error *error) {
    *syev = (bsv_syev){.routine = routine,
                       .type = type,
                       .n = n,
                       .job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR};
    bsv_vendor *vendor = &syev->lanes[0].vendor;
    CUDA_TRY(cudaGetDevice, &syev->gpu);
    BSV_TRY(bsv_vendor_open(vendor, stream, error));
    if (routine == BSV_SYEV_JACOBI)
        CUSOLVER_TRY(vendor, cusolverDnCreateSyevjInfo, &syev->jacobi);
    if (routine == BSV_SYEV_BATCHED && !vendor->cusolverDnXsyevBatched)
        syev->routine = BSV_SYEV_STREAMS;
    return BSV_SUCCESS;
}

void bsv_syev_close(bsv_syev *syev) {
    if (syev->jacobi)
        syev->lanes[0].vendor.cusolverDnDestroySyevjInfo(syev->jacobi);
    for (int i = 0; i < BSV_SYEV_LANES; i++) {
        bsv_syev_lane *lane = &syev->lanes[i];
        bsv_vendor_close(&lane->vendor);
        if (i > 0 && lane->vendor.stream)
            cudaStreamDestroy(lane->vendor.stream);
        free(lane->host_workspace);
    }
}

int64_t bsv_syev_max_items(const bsv_syev *syev) {
    /* Jacobi's workspace is an int count of elements, for matrices padded to whole tiles of 32. */
    const int64_t n = syev->n, padded = bsv_ceil_div(n, 32) * 32;
    if (syev->routine == BSV_SYEV_JACOBI)
        return bsv_max(1, INT_MAX / 8 / (padded * padded));
    return bsv_clamp(INT_MAX / (n * n), 1, MAX_BATCHED_ITEMS);
}

static bsv_code jacobi_length(const call *c, int *length, bsv_error *error) {
    const bsv_syev *syev = c->syev;
    const bsv_vendor *vendor = &syev->lanes[0].vendor;
#define ARGUMENTS                                                                                  \
    vendor->solver, syev->job, LOWER, syev->n, c->matrices, syev->n, c->values, length,            \
        syev->jacobi, (int)c->count
    if (syev->type == BSV_FLOAT32)
        CUSOLVER_TRY(vendor, cusolverDnSsyevjBatched_bufferSize, ARGUMENTS);
    else if (syev->type == BSV_FLOAT64)
        CUSOLVER_TRY(vendor, cusolverDnDsyevjBatched_bufferSize, ARGUMENTS);
    else if (syev->type == BSV_COMPLEX64)
        CUSOLVER_TRY(vendor, cusolverDnCheevjBatched_bufferSize, ARGUMENTS);
    else
        CUSOLVER_TRY(vendor, cusolverDnZheevjBatched_bufferSize, ARGUMENTS);
#undef ARGUMENTS
    if (*length < 0)
        return BSV_FAIL(error, BSV_INVALID, "n = %d is too large for syevj; use --method syevd",
                        syev->n);
    return BSV_SUCCESS;
}

static bsv_code run_jacobi(const call *c, bsv_error *error) {
    const bsv_syev *syev = c->syev;
    const bsv_vendor *vendor = &syev->lanes[0].vendor;
    const int length = (int)((int64_t)syev->workspace_bytes / bsv_type_size(syev->type));
#define ARGUMENTS                                                                                  \
    vendor->solver, syev->job, LOWER, syev->n, c->matrices, syev->n, c->values,                    \
        syev->lanes[0].workspace, length, c->info, syev->jacobi, (int)c->count
    if (syev->type == BSV_FLOAT32)
        CUSOLVER_TRY(vendor, cusolverDnSsyevjBatched, ARGUMENTS);
    else if (syev->type == BSV_FLOAT64)
        CUSOLVER_TRY(vendor, cusolverDnDsyevjBatched, ARGUMENTS);
    else if (syev->type == BSV_COMPLEX64)
        CUSOLVER_TRY(vendor, cusolverDnCheevjBatched, ARGUMENTS);
    else
        CUSOLVER_TRY(vendor, cusolverDnZheevjBatched, ARGUMENTS);
#undef ARGUMENTS
    return BSV_SUCCESS;
}

static bsv_code query_workspace(const call *c, size_t *device, size_t *host, bsv_error *error) {
    const bsv_syev *syev = c->syev;
    const bsv_vendor *vendor = &syev->lanes[0].vendor;
    const cudaDataType data = bsv_cuda_type(syev->type);
    const cudaDataType real = bsv_cuda_type(bsv_type_real(syev->type));
    if (syev->routine == BSV_SYEV_JACOBI) {
        int length = 0;
        BSV_TRY(jacobi_length(c, &length, error));
        *device = (size_t)(length * bsv_type_size(syev->type));
        *host = 0;
    } else if (syev->routine == BSV_SYEV_BATCHED) {
        CUSOLVER_TRY(vendor, cusolverDnXsyevBatched_bufferSize, vendor->solver, vendor->params,
                     syev->job, LOWER, syev->n, data, c->matrices, syev->n, real, c->values, data,
                     device, host, c->count);
    } else {
        CUSOLVER_TRY(vendor, cusolverDnXsyevd_bufferSize, vendor->solver, vendor->params, syev->job,
                     LOWER, syev->n, data, c->matrices, syev->n, real, c->values, data, device,
                     host);
    }
    return BSV_SUCCESS;
}

static bsv_code reserve_host(bsv_syev_lane *lane, size_t bytes, bsv_error *error) {
    if (bytes <= lane->host_bytes)
        return BSV_SUCCESS;
    free(lane->host_workspace);
    lane->host_bytes = 0;
    BSV_TRY(bsv_allocate((int64_t)bytes, &lane->host_workspace, error));
    lane->host_bytes = bytes;
    return BSV_SUCCESS;
}

bsv_code bsv_syev_carve(bsv_syev *syev, int64_t capacity, bsv_arena *arena, bsv_error *error) {
    size_t host_bytes = 0;
    BSV_TRY(query_workspace(&(call){.syev = syev, .count = capacity}, &syev->workspace_bytes,
                            &host_bytes, error));
    syev->lane_count =
        syev->routine == BSV_SYEV_STREAMS ? (int)bsv_min(capacity, BSV_SYEV_LANES) : 1;
    for (int i = 0; i < syev->lane_count; i++) {
        bsv_syev_lane *lane = &syev->lanes[i];
        lane->workspace = bsv_arena_take(arena, (int64_t)syev->workspace_bytes, 1);
        if (!arena->base)
            continue;
        BSV_TRY(reserve_host(lane, host_bytes, error));
        if (i > 0) {
            CUDA_TRY(cudaStreamCreateWithFlags, &lane->vendor.stream, cudaStreamNonBlocking);
            BSV_TRY(bsv_vendor_open(&lane->vendor, lane->vendor.stream, error));
        }
    }
    return BSV_SUCCESS;
}

static call part_of(const call *c, int64_t first, int64_t count) {
    const int64_t n = c->syev->n;
    return (call){c->syev, count,
                  (char *)c->matrices + first * n * n * bsv_type_size(c->syev->type),
                  (char *)c->values + first * n * bsv_type_size(bsv_type_real(c->syev->type)),
                  c->info + first};
}

static bsv_code run_divide_and_conquer(const call *c, const bsv_syev_lane *lane, bsv_error *error) {
    const bsv_syev *syev = c->syev;
    const bsv_vendor *vendor = &lane->vendor;
    const cudaDataType data = bsv_cuda_type(syev->type);
#define ARGUMENTS                                                                                  \
    vendor->solver, vendor->params, syev->job, LOWER, syev->n, data, c->matrices, syev->n,         \
        bsv_cuda_type(bsv_type_real(syev->type)), c->values, data, lane->workspace,                \
        syev->workspace_bytes, lane->host_workspace, lane->host_bytes, c->info
    if (syev->routine == BSV_SYEV_STREAMS) {
        CUSOLVER_TRY(vendor, cusolverDnXsyevd, ARGUMENTS);
        return BSV_SUCCESS;
    }
    /* That version reads workspace that it never wrote, and returns wrong vectors as a success. */
    if (vendor->cusolver_version <= LAST_VERSION_NEEDING_ZEROS)
        CUDA_TRY(cudaMemsetAsync, lane->workspace, 0, syev->workspace_bytes, vendor->stream);
    CUSOLVER_TRY(vendor, cusolverDnXsyevBatched, ARGUMENTS, c->count);
#undef ARGUMENTS
    return BSV_SUCCESS;
}

/* Xsyevd waits for the GPU as it goes, so streams overlap only if each has a thread. */
static bsv_code run_on_lane(void *context, int thread, int64_t first, int64_t last,
                            bsv_error *error) {
    const call *c = context;
    const bsv_syev_lane *lane = &c->syev->lanes[thread];
    CUDA_TRY(cudaSetDevice, c->syev->gpu);
    for (int64_t item = first; item < last; item++) {
        const call one = part_of(c, item, 1);
        BSV_TRY(run_divide_and_conquer(&one, lane, error));
    }
    CUDA_TRY(cudaStreamSynchronize, lane->vendor.stream);
    return BSV_SUCCESS;
}

/* Nothing promises that fewer items need less workspace, so each call asks first. */
static bsv_code run_batched(const call *c, bsv_error *error) {
    bsv_syev *syev = c->syev;
    for (int64_t first = 0, step = c->count; first < c->count;) {
        const call part = part_of(c, first, bsv_min(step, c->count - first));
        size_t device_bytes = 0, host_bytes = 0;
        BSV_TRY(query_workspace(&part, &device_bytes, &host_bytes, error));
        if (device_bytes > syev->workspace_bytes) {
            if (part.count == 1)
                return BSV_FAIL(error, BSV_FAILED,
                                "cuSOLVER wants more workspace for one item than for many");
            step = part.count / 2;
            continue;
        }
        BSV_TRY(reserve_host(&syev->lanes[0], host_bytes, error));
        BSV_TRY(syev->routine == BSV_SYEV_JACOBI
                    ? run_jacobi(&part, error)
                    : run_divide_and_conquer(&part, &syev->lanes[0], error));
        first += part.count;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_syev_run(bsv_syev *syev, int64_t count, void *matrices, void *values, int *info,
                      bsv_error *error) {
    call whole = {.syev = syev, .count = count, .matrices = matrices, .values = values};
    whole.info = info;
    if (syev->routine != BSV_SYEV_STREAMS)
        return run_batched(&whole, error);
    CUDA_TRY(cudaStreamSynchronize, syev->lanes[0].vendor.stream);
    return bsv_parallel_for(syev->lane_count, count, run_on_lane, &whole, error);
}
