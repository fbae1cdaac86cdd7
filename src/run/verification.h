/* Checks an output against its input, on the CPU in double precision. */
#pragma once

#include "io/result_file.h"
#include "run/job.h"
#include "run/tally.h"
#include "run/world.h"

typedef struct {
    bsv_tally checked; /* of the items marked ok; those that are wrong count as inaccurate */
    int64_t items;
    double tolerance;
} bsv_verification;

/* Collective. `job` is the one that made the `results`. */
bsv_code bsv_verify(const bsv_world *world, const bsv_job *job, const bsv_result_file *results,
                    bsv_verification *verification, bsv_error *error);
