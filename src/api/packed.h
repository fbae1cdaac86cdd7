/* Runs a plan on packed arrays, whose items follow each other along one batch axis. packed.c also
 * holds the public functions for such arrays, such as bsv_plan_dense and bsv_plan_execute. */
#pragma once

#include "api/plan.h"

/* Binds the arrays of a batch in host memory to a plan from bsv_plan_for_job, and runs the plan. */
bsv_code bsv_plan_run_batch(bsv_plan *plan, const bsv_batch *batch, bsv_error *error);
