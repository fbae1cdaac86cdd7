/* Folding ends a job of sums. It adds the parts of each sum in their order, and writes the results
 * to a new file without /progress, which then replaces the partial file. */
#pragma once

#include "run/state.h"

/* On rank 0, once all ranges are on disk: folds them, and makes the run's output the new file.
 * After a failure or a kill, the partial file is either the old one or the new one. */
bsv_code bsv_fold(bsv_run *run, bsv_error *error);

/* Sets the run's `failed_sums` from the statuses of a folded output. */
bsv_code bsv_count_failed_sums(bsv_run *run, bsv_error *error);
