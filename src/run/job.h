/* A job as the user asked for it. Zero is the default of every member. */
#pragma once

#include "core/backend.h"
#include "core/option_table.h"
#include "io/input.h"

enum { BSV_MAX_LISTED_GPUS = 64 };

/* The GPUs that --gpus names. */
typedef struct {
    int count;
    int ordinals[BSV_MAX_LISTED_GPUS];
} bsv_gpu_list;

/* Whether each rank writes its own results to the file (direct), or sends them to rank 0
 * (gather). */
typedef enum { BSV_WRITE_AUTO, BSV_WRITE_DIRECT, BSV_WRITE_GATHER } bsv_write_mode;

/* Most members hold the option of the same name in docs/running.md. */
typedef struct {
    const bsv_operation *operation;
    const char *command; /* the command line, which is recorded in the output */
    bsv_input_request input;
    const char *output;
    bsv_solver_request solver;
    bsv_range items;

    bsv_gpu_list gpus;
    int64_t memory; /* the cap for each rank, in bytes */

    bsv_write_mode write;
    double time_limit; /* in seconds */

    bool force, resume, trust_input, dry_run, quiet;
} bsv_job;
