/* The life of the output file that all ranks share, from its creation or reopening until it gets
 * its final name. */
#pragma once

#include "run/state.h"

/* Collective: creates the output unless the run resumes one, and records the run's id in it. Sets
 * `run->gathers`, and if that is false, opens the file on every rank. */
bsv_code bsv_run_open_output(bsv_run *run, bsv_error *error);

/* On rank 0: diagnoses the first failures, and records the run's counts and times. Gives the file
 * its final name if no item is pending, and otherwise only syncs it. */
bsv_code bsv_run_conclude_output(bsv_run *run, bsv_error *error);
