/* The output as all ranks share it: from its creation or reopening to its final name. */
#pragma once

#include "run/state.h"

/* Collective. Also settles whether results are gathered. */
bsv_code bsv_run_open_output(bsv_run *run, bsv_error *error);

/* On rank 0: records how the run went, and gives the file its name if nothing is pending. */
bsv_code bsv_run_conclude_output(bsv_run *run, bsv_error *error);
