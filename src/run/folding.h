/* Folding ends a job of sums. It adds the parts of each sum in their order, and writes the results
 * to a new file without /progress, which then replaces the partial file. The root attribute `tally`
 * keeps what the summary says about the items, as they have no statuses of their own there. */
#pragma once

#include "run/state.h"

/* On rank 0, once all ranges are on disk: folds them, and makes the run's output the new file.
 * After a failure or a kill, the partial file is either the old one or the new one. */
bsv_code bsv_fold(bsv_run *run, bsv_error *error);

/* Returns whether the output that was found is folded. If so, it sets the run's tally from it. */
bool bsv_recall_folded(bsv_run *run);

/* Sets the run's `failed_sums` from the statuses of a folded output. */
bsv_code bsv_count_failed_sums(bsv_run *run, bsv_error *error);
