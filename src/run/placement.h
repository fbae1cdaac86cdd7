/* What each rank works with: its device, its threads and its share of memory. */
#pragma once

#include "run/job.h"
#include "run/world.h"

enum { BSV_MAX_PLACEMENT_WARNINGS = 2 };

typedef struct {
    bsv_device device;  /* the same on every rank, so that results do not depend on the rank */
    char reason[1024];  /* for that choice */
    char devices[1024]; /* all ranks' hardware, in words */
    bsv_text gpu_versions;
    int64_t gpu_shared_memory; /* of a block, on the GPU of the job that has least; or 0 */
    int warning_count;
    char warnings[BSV_MAX_PLACEMENT_WARNINGS][1280];
    int gpu, ranks_on_gpu, threads, nodes;
    int64_t host_memory, gpu_memory;
} bsv_placement;

/* The device that the job or its method asks for, and unless that is `auto`, why. */
typedef struct {
    bsv_device device;
    bsv_text reason;
} bsv_device_wish;

/* Collective. */
bsv_code bsv_place(const bsv_world *world, const bsv_job *job, const bsv_device_wish *wish,
                   bsv_placement *placement, bsv_error *error);
