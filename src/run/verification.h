/* Checks an output against its input, on the CPU in double precision. */
#pragma once

#include "io/result_file.h"
#include "run/job.h"
#include "run/verdict.h"
#include "run/world.h"

/* Collective: checks every item that is marked ok in `results`, and fills `verification`. `job`
 * describes the job that made `results`. A wrong item is counted, and does not make the call
 * fail. */
bsv_code bsv_verify(const bsv_world *world, const bsv_job *job, const bsv_result_file *results,
                    bsv_verification *verification, bsv_error *error);
