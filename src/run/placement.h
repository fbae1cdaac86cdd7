/* What each rank works with: its device, its threads and its share of memory. */
#pragma once

#include "run/job.h"
#include "run/world.h"

enum { BSV_MAX_PLACEMENT_WARNINGS = 2 };

/* The outcome of bsv_place for one rank. */
typedef struct bsv_placement {
    bsv_device device;     /* the same on every rank, so that results do not depend on the rank */
    char reason[1024];     /* why that device was chosen */
    char devices[1024];    /* all ranks' hardware, in words */
    bsv_text gpu_versions; /* of the CUDA libraries */
    int64_t gpu_shared_memory; /* bytes for a thread block, the least of any rank's GPU; or 0 */
    int warning_count;
    char warnings[BSV_MAX_PLACEMENT_WARNINGS][1280];
    int gpu; /* a CUDA ordinal */
    int ranks_on_gpu, threads;
    int nodes;                       /* of the whole job */
    int64_t host_memory, gpu_memory; /* this rank's share, in bytes */
} bsv_placement;

/* The device that the job or its method asks for. Unless that is `auto`, `reason` says why. */
typedef struct {
    bsv_device device;
    bsv_text reason;
} bsv_device_wish;

/* Collective: chooses the device, starts the rank's GPU if one is to be used, divides each node's
 * cores and memory among its ranks, and fills `placement`. */
bsv_code bsv_place(const bsv_world *world, const bsv_job *job, const bsv_device_wish *wish,
                   bsv_placement *placement, bsv_error *error);
