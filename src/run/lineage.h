/* Decides whether the results of an earlier run can be trusted without a check.
 *
 * A run's id holds a short hash of the partial file's inode, and another of the input's stamp
 * (io/identity.h). So a resumed run can tell whether it has the very same partial file and the very
 * same input. If either differs, it checks the items that are marked as solved, once. */
#pragma once

#include "run/state.h"

/* On rank 0, once the output is open: sets `*id` to a new id for this run. */
bsv_code bsv_lineage_new_id(const bsv_run *run, int64_t *id, bsv_error *error);

/* Whether the open output is the file that the run in `run->earlier` wrote, and not a copy of
 * it. */
bool bsv_lineage_has_same_file(const bsv_run *run);

/* Whether the input has the stamp that it had for the run in `run->earlier`. */
bool bsv_lineage_has_same_input(const bsv_run *run);

/* Finds the items whose results have a gap, among `count` items from `first` on. A copy of a
 * partial file that was being written may hold an item's status but lack its results. Each such
 * item is made pending in `status` and, unless this is a dry run, in the file. */
bsv_code bsv_lineage_unmark_gaps(const bsv_run *run, int64_t first, int64_t count, uint8_t *status,
                                 bsv_error *error);

/* Verifies the items that are ok in the output `file` against the present input, and fails if any
 * is wrong. It is for an input whose stamp has changed. */
bsv_code bsv_lineage_check_results(const bsv_run *run, const char *file, bsv_error *error);
