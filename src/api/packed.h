/* Running a plan on packed arrays with one batch axis. */
#pragma once

#include "api/plan.h"

/* For the program's plan: binds the arrays of a batch in host memory, and runs it. */
bsv_code bsv_plan_run_batch(bsv_plan *plan, const bsv_batch *batch, bsv_error *error);
