/* Verifies an output that keeps less than the whole results of its items, and so has no residuals
 * that could be computed again. It solves the items again on the CPU, in the output's precision. */
#pragma once

#include "io/result_file.h"
#include "run/job.h"
#include "run/verdict.h"

/* Collective: does what bsv_verify does for such an output, with `threads` on this rank. */
bsv_code bsv_recompute(const bsv_world *world, const bsv_job *job, const bsv_result_file *results,
                       int threads, bsv_verification *verification, bsv_error *error);
