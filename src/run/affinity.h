/* Where a rank sits: its host, cores and GPU. Plain data, so that ranks can compare theirs. */
#pragma once

#include <sched.h>

#include "run/job.h"
#include "run/world.h"

typedef struct {
    int node;
    char host[64];
    cpu_set_t cores;
    int visible_gpus, granted_gpus; /* to this process, and by Slurm to its node */
    int gpu;
    bsv_gpu_info gpu_info; /* zeros without one */
} bsv_affinity;

/* All but the GPU. */
bsv_code bsv_affinity_take(const bsv_world *world, bsv_affinity *affinity, bsv_error *error);

/* Picks the rank's GPU, among those `listed` if any are, and starts it. A failure's message has the
 * cause and the remedy; `visible_gpus` is then -1 unless there just is none. */
bsv_code bsv_affinity_bind_gpu(const bsv_world *world, const bsv_gpu_list *listed,
                               bsv_affinity *affinity, bsv_error *error);

/* Whether the rank is the first of `affinities` on its GPU. */
bool bsv_affinity_leads_gpu(const bsv_affinity *affinities, int rank);

typedef struct {
    int available, used;
    bool are_shared;
    bsv_text remark; /* with the remedy; empty if none is idle */
} bsv_gpu_use;

bsv_gpu_use bsv_affinities_gpu_use(const bsv_affinity *affinities, int ranks);
