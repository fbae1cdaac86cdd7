/* What `doctor` finds out about one rank. Plain data, so that rank 0 can gather it. */
#pragma once

#include "run/affinity.h"

enum { BSV_MAX_SHOWN_GPUS = 16 };

typedef struct {
    bsv_gpu_info info;
    bool is_tested;
} bsv_checked_gpu;

typedef struct {
    bsv_affinity affinity;
    bsv_text versions, libraries; /* of CUDA; empty where they cannot be had */
    int gpu_count;
    bsv_checked_gpu gpus[BSV_MAX_SHOWN_GPUS];
    bool cpu_is_tested;
    bool is_healthy;
    char finding[1024]; /* why it is not, or has no GPU */
} bsv_checkup;

/* A rank that is alone tests every GPU, and any other its own. */
void bsv_checkup_make(const bsv_world *world, bsv_checkup *checkup);
