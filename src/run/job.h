/* A job as the user asked for it. Zero is the default of every member. */
#pragma once

#include "core/backend.h"
#include "core/option_table.h"
#include "io/input.h"
#include "io/output.h"
#include "io/result_file.h"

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

    bool force, resume, append, trust_input, dry_run, quiet;

    /* The rest is set by the program, and not by an option. */
    const bsv_name_list *files; /* of a campaign, or NULL */
    const char *model_file;     /* which they must be like, if that is not the first of them */
    const struct bsv_placement *placement; /* of an earlier job of this process, which is kept */
    const char *revised; /* the output that this job's results will go into, or NULL */
    /* For `redo`: that output, of which the items that failed are solved, and perhaps the skipped.
     */
    const bsv_result_file *failures;
    bool redoes_skipped;
} bsv_job;
