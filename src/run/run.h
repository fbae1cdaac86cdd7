/* Runs a job from its input file to its output file, in two steps: prepare and execute. Both steps
 * are collective, and return the same code on every rank. */
#pragma once

#include "run/state.h"

/* Fills `run`: opens the input, finds the pending items, and chooses the device, method and memory.
 * It creates no output. `start` is when the job began, on the clock of bsv_seconds. The caller must
 * close the run even after a failure. */
bsv_code bsv_run_prepare(bsv_run *run, const bsv_world *world, const bsv_job *job, double start,
                         bsv_error *error);

/* Solves the pending items of a prepared run, and writes the output. */
bsv_code bsv_run_execute(bsv_run *run, bsv_error *error);

/* Closes the files of `run`, and frees what it holds. */
void bsv_run_close(bsv_run *run);

/* Returns the stage that took longest, or BSV_STAGE_COUNT if starting and ending the job took
 * longer still. */
bsv_stage bsv_run_limit(const bsv_run *run);

/* Returns warning number `index` about the placement, counted from 0, or NULL if there are no
 * more. */
const char *bsv_run_warning(const bsv_run *run, int index);

/* Returns the name of the campaign's file that has that item of the input, or NULL for one file. */
const char *bsv_run_file_of(const bsv_run *run, int64_t item);
