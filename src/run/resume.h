/* --resume: what an earlier run left, and whether it was the same job. */
#pragma once

#include "run/state.h"

/* On rank 0. Sets run->found and, if there is a file, the extents, the tally and what is pending.
 */
bsv_code bsv_resume_examine(bsv_run *run, bsv_error *error);

/* Collective, and before the input is opened: completes run->request from any earlier output. */
void bsv_resume_recall_reading(bsv_run *run);
