/* What the command `doctor` finds out about one rank. */
#pragma once

#include "run/affinity.h"

enum { BSV_MAX_SHOWN_GPUS = 16 };

/* One GPU that the rank sees. */
typedef struct {
    bsv_gpu_info info;
    bool is_tested; /* whether it has passed the self-test */
} bsv_checked_gpu;

/* It holds no pointers, so that rank 0 can gather the checkups of all ranks. */
typedef struct {
    bsv_affinity affinity;
    bsv_text versions, libraries; /* of CUDA; empty if they are not available */
    bool has_cudss;
    char cudss[1024]; /* its version, or why it is missing; empty in a build without CUDA */
    int gpu_count;
    bsv_checked_gpu gpus[BSV_MAX_SHOWN_GPUS];
    bool cpu_is_tested; /* whether the CPU has passed the self-test */
    bool is_healthy;
    char finding[1024]; /* why the rank is not healthy, or why it has no GPU */
} bsv_checkup;

/* Fills `checkup`, by solving a few small problems on the CPU and on GPUs. A job of one rank tests
 * every GPU. In a larger job, each rank tests its own GPU. */
void bsv_checkup_make(const bsv_world *world, bsv_checkup *checkup);
