/* Finds what an earlier run of a job of sums has left (run/ranges.h). */
#pragma once

#include "run/state.h"

/* On rank 0, for the output `file` that was found and whose record has been read: locates its
 * datasets, and sets the run's ranges, tally and pending ranges. A range whose numbers are missing
 * from a copy of the file becomes pending again. With `checks_input`, the input of each finished
 * range is read again, and must be what it was. */
bsv_code bsv_recover_ranges(bsv_run *run, const char *file, bool checks_input, bsv_error *error);
