/* --resume: finds what an earlier run left, and checks that it belongs to the same job. */
#pragma once

#include "run/state.h"

/* On rank 0: looks for an earlier output, and sets `run->found`. If there is one, sets the output's
 * extents, `run->earlier`, `run->tally` and `run->pending` from it. Fails if it is damaged, or
 * belongs to another job or input. */
bsv_code bsv_resume_examine(bsv_run *run, bsv_error *error);

/* Collective, before the input is opened: completes `run->request` and `run->options` from what any
 * earlier output records. */
void bsv_resume_recall_reading(bsv_run *run);
