#include "cuda/lanes.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/system.h"

bsv_code bsv_lanes_open(bsv_lanes *lanes, bsv_libraries libraries, cudaStream_t stream,
                        bsv_error *error) {
    CUDA_TRY(cudaGetDevice, &lanes->gpu);
    return bsv_vendor_open(&lanes->lane[0].vendor, libraries, stream, error);
}

void bsv_lanes_close(bsv_lanes *lanes) {
    for (int i = 0; i < BSV_MAX_LANES; i++) {
        bsv_lane *lane = &lanes->lane[i];
        bsv_vendor_close(&lane->vendor);
        if (i > 0 && lane->vendor.stream)
            cudaStreamDestroy(lane->vendor.stream);
        free(lane->host_workspace);
    }
}

bsv_code bsv_lane_reserve_host(bsv_lane *lane, size_t bytes, bsv_error *error) {
    if (bytes <= lane->host_bytes)
        return BSV_SUCCESS;
    free(lane->host_workspace);
    lane->host_bytes = 0;
    BSV_TRY(bsv_allocate((int64_t)bytes, &lane->host_workspace, error));
    lane->host_bytes = bytes;
    return BSV_SUCCESS;
}

bsv_code bsv_lanes_carve(bsv_lanes *lanes, int64_t items, size_t device_bytes, size_t host_bytes,
                         bsv_arena *arena, bsv_error *error) {
    lanes->count = (int)bsv_min(items, BSV_MAX_LANES);
    for (int i = 0; i < lanes->count; i++) {
        bsv_lane *lane = &lanes->lane[i];
        lane->device_bytes = device_bytes;
        lane->workspace = bsv_arena_take(arena, (int64_t)device_bytes, 1);
        if (!arena->base)
            continue;
        BSV_TRY(bsv_lane_reserve_host(lane, host_bytes, error));
        if (i > 0) {
            CUDA_TRY(cudaStreamCreateWithFlags, &lane->vendor.stream, cudaStreamNonBlocking);
            BSV_TRY(bsv_vendor_open(&lane->vendor, BSV_CUSOLVER, lane->vendor.stream, error));
        }
    }
    return BSV_SUCCESS;
}

typedef struct {
    const bsv_lanes *lanes;
    bsv_lane_task task;
    const void *context;
} work;

static bsv_code run_on_lane(void *context, int thread, int64_t first, int64_t last,
                            bsv_error *error) {
    const work *shared = context;
    const bsv_lane *lane = &shared->lanes->lane[thread];
    CUDA_TRY(cudaSetDevice, shared->lanes->gpu);
    for (int64_t item = first; item < last; item++)
        BSV_TRY(shared->task(shared->context, lane, item, error));
    CUDA_TRY(cudaStreamSynchronize, lane->vendor.stream);
    return BSV_SUCCESS;
}

bsv_code bsv_lanes_run(const bsv_lanes *lanes, int64_t items, bsv_lane_task task,
                       const void *context, bsv_error *error) {
    CUDA_TRY(cudaStreamSynchronize, lanes->lane[0].vendor.stream);
    return bsv_parallel_for(lanes->count, items, run_on_lane, &(work){lanes, task, context}, error);
}
