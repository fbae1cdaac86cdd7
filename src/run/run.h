/* A job from file to file. Both steps are collective, and give every rank the same code. */
#pragma once

#include "run/state.h"

/* Opens the input and settles the device, method and memory. It writes nothing. Close the run also
 * after a failure. */
bsv_code bsv_run_prepare(bsv_run *run, const bsv_world *world, const bsv_job *job, double start,
                         bsv_error *error);
bsv_code bsv_run_execute(bsv_run *run, bsv_error *error);
void bsv_run_close(bsv_run *run);

/* The stage that took longest, or BSV_STAGE_COUNT if starting and ending took longer still. */
bsv_stage bsv_run_limit(const bsv_run *run);

/* In turn from index 0, what the user should know about the placement; then NULL. */
const char *bsv_run_warning(const bsv_run *run, int index);
