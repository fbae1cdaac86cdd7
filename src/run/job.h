/* A job as the user asked for it. Zero is the default of every member. */
#pragma once

#include "core/backend.h"
#include "core/option_table.h"
#include "io/input.h"

enum { BSV_MAX_LISTED_GPUS = 64 };

typedef struct {
    int count;
    int ordinals[BSV_MAX_LISTED_GPUS];
} bsv_gpu_list;

typedef enum { BSV_WRITE_AUTO, BSV_WRITE_DIRECT, BSV_WRITE_GATHER } bsv_write_mode;

typedef struct {
    const bsv_operation *operation;
    const char *command; /* for the record */
    bsv_input_request input;
    const char *output;
    bsv_solver_request solver;
    bsv_range items;

    bsv_gpu_list gpus;
    int64_t memory;

    bsv_write_mode write;
    double time_limit; /* in seconds */

    bool force, resume, trust_input, dry_run, quiet;
} bsv_job;
