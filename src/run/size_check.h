/* Checks the sizes of a job before any work. */
#pragma once

#include "run/state.h"

/* Collective: refuses the job if a selected item that is not masked has a size that cannot be
 * solved. The ranks share the reading. */
bsv_code bsv_run_check_sizes(const bsv_run *run, bsv_error *error);
