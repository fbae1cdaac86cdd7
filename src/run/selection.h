/* The job of a `redo` writes an output of its own, in which only the *selected* items are solved:
 * those that have failed in job->failures. All others count as skipped. In a job of sums, the
 * ranges that hold a failed sum are selected. Only rank 0 calls these functions. */
#pragma once

#include "run/state.h"

/* Refuses a run whose results would not fit into job->failures, or would mean something else. */
bsv_code bsv_check_can_redo(const bsv_run *run, bsv_error *error);

/* Whether `job` solves an item or a sum again that has this status. */
bool bsv_is_selected(const bsv_job *job, uint8_t status);

/* Makes the selected items or ranges pending, and tallies the others. */
bsv_code bsv_select_failures(bsv_run *run, bsv_error *error);

/* Marks the others as done in the new output. */
bsv_code bsv_mark_unselected(const bsv_run *run, bsv_error *error);
