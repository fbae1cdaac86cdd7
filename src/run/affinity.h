/* A rank's affinity: its host, cores and GPU. */
#pragma once

#include <sched.h>

#include "run/job.h"
#include "run/world.h"

/* It holds no pointers, so that ranks can exchange and compare their affinities. */
typedef struct {
    int node; /* the lowest rank on this rank's node */
    char host[64];
    cpu_set_t cores;
    int visible_gpus, granted_gpus; /* visible to this process; granted by Slurm to its node */
    int gpu;                        /* the CUDA ordinal of the rank's GPU */
    bsv_gpu_info gpu_info;          /* zeros if the rank has no GPU */
} bsv_affinity;

/* Fills `affinity` for this rank, except for the members that bsv_affinity_bind_gpu sets. */
bsv_code bsv_affinity_take(const bsv_world *world, bsv_affinity *affinity, bsv_error *error);

/* Picks the rank's GPU, from those `listed` unless the list is empty, starts it, and records it in
 * `affinity`. It must be called before CUDA starts. A failure's message gives the cause and the
 * remedy. `visible_gpus` is then 0 if there simply is no GPU, and -1 if the GPU module exists but
 * cannot be loaded. */
bsv_code bsv_affinity_bind_gpu(const bsv_world *world, const bsv_gpu_list *listed,
                               bsv_affinity *affinity, bsv_error *error);

/* Whether `rank` has a GPU, and is the lowest rank that uses it. `affinities` is indexed by
 * rank. */
bool bsv_affinity_leads_gpu(const bsv_affinity *affinities, int rank);

/* How well a job uses the GPUs that it could have. */
typedef struct {
    int available, used;
    bool are_shared; /* whether some GPU has more than one rank */
    bsv_text remark; /* a warning of idle GPUs, with the remedy; empty if none is idle */
} bsv_gpu_use;

/* Counts the available and the used GPUs, from the affinities of all `ranks` ranks. */
bsv_gpu_use bsv_affinities_gpu_use(const bsv_affinity *affinities, int ranks);
