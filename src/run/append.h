/* --append: solves the files that the output does not hold yet, and adds them at its end. */
#pragma once

#include "run/revision.h"

/* Collective. It first finishes any job or append that was interrupted, and starts the output if
 * there is none. A dry run only prepares the first run. */
bsv_code bsv_append_files(bsv_revision *revision, bsv_error *error);
