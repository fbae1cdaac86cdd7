/* Explains the first few failed items in more detail than their status does. */
#pragma once

#include "run/state.h"

/* On rank 0: fills `run->causes` for the failures that the tally lists. It may read their matrices
 * from the input again. */
bsv_code bsv_run_diagnose(bsv_run *run, bsv_error *error);
