/* What a run does for sparse input beyond reading blocks: it looks at single items. */
#pragma once

#include "run/state.h"

/* Adds to the analysis what the chosen method needs. Shared pivots come from items spread over the
 * whole input, so they are the same on every rank and with any --items. */
bsv_code bsv_run_complete_analysis(bsv_run *run, bsv_error *error);
