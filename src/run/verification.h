/* Checks an output against its input, on the CPU in double precision. */
#pragma once

#include "io/result_file.h"
#include "run/job.h"
#include "run/tally.h"
#include "run/world.h"

/* The outcome of verifying an output. */
typedef struct {
    bsv_tally checked; /* of the items marked ok, with the status that verifying gave them */
    int64_t items;     /* in the output, whatever their status */
    double tolerance;
} bsv_verification;

/* Collective: checks every item that is marked ok in `results`, and fills `verification`. `job`
 * describes the job that made `results`. A wrong item is counted, and does not make the call
 * fail. */
bsv_code bsv_verify(const bsv_world *world, const bsv_job *job, const bsv_result_file *results,
                    bsv_verification *verification, bsv_error *error);
