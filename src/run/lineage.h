/* Whether what an earlier run left can be trusted as it stands.
 *
 * A run's id holds a short hash of the partial file's inode and one of the input's stamp. So the
 * next run can tell whether it has that very file and that very input. If not, it checks the items
 * that are marked as solved, once. */
#pragma once

#include "run/state.h"

/* On rank 0, once the output is open. */
bsv_code bsv_lineage_new_id(const bsv_run *run, int64_t *id, bsv_error *error);

/* These two are of run->earlier. */
bool bsv_lineage_has_same_file(const bsv_run *run);
bool bsv_lineage_has_same_input(const bsv_run *run);

/* For a copy of a partial file, which may have caught a status and missed the results before it.
 * Makes pending, here and in the file, each of the items from `first` on that has a gap. */
bsv_code bsv_lineage_unmark_gaps(const bsv_run *run, int64_t first, int64_t count, uint8_t *status,
                                 bsv_error *error);

/* For another input: refuses it unless the results in `file` that are ok are its results too. */
bsv_code bsv_lineage_check_results(const bsv_run *run, const char *file, bsv_error *error);
