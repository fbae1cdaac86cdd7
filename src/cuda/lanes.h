/* cuSOLVER's routines for one matrix wait for the GPU as they go. To overlap them, each of a few
 * lanes has a stream, handles, workspace and a thread. */
#pragma once

#include "base/arena.h"
#include "cuda/vendor.h"

enum { BSV_MAX_LANES = 4 };

typedef struct {
    bsv_vendor vendor;
    void *workspace, *host_workspace;
    size_t device_bytes, host_bytes;
} bsv_lane;

typedef struct {
    int gpu, count;
    bsv_lane lane[BSV_MAX_LANES]; /* the first is on the caller's stream */
} bsv_lanes;

/* Opens the first lane of a zeroed `lanes`. Close them also after a failure. */
bsv_code bsv_lanes_open(bsv_lanes *lanes, bsv_libraries libraries, cudaStream_t stream,
                        bsv_error *error);
void bsv_lanes_close(bsv_lanes *lanes);

/* Workspace for as many lanes as `items` can keep busy. */
bsv_code bsv_lanes_carve(bsv_lanes *lanes, int64_t items, size_t device_bytes, size_t host_bytes,
                         bsv_arena *arena, bsv_error *error);
bsv_code bsv_lane_reserve_host(bsv_lane *lane, size_t bytes, bsv_error *error);

typedef bsv_code (*bsv_lane_task)(const void *context, const bsv_lane *lane, int64_t item,
                                  bsv_error *error);

/* Waits for the caller's stream, and returns when every item is done. */
bsv_code bsv_lanes_run(const bsv_lanes *lanes, int64_t items, bsv_lane_task task,
                       const void *context, bsv_error *error);
