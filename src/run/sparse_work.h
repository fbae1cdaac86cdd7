/* Completes the analysis of a sparse input, for which a run reads a few single items. */
#pragma once

#include "run/state.h"

/* Adds to `run->analysis` what the chosen method needs, and does nothing for a dense input. Shared
 * pivots are chosen from items spread over the whole input, so they are the same on every rank and
 * with any --items. */
bsv_code bsv_run_complete_analysis(bsv_run *run, bsv_error *error);
