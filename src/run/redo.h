/* `redo`: solves the failed items of an output again, and puts them in it. */
#pragma once

#include "run/revision.h"

/* Collective. The job's `failures` is its output, open on every rank. A stop or a failure leaves
 * that as it was. A dry run only prepares the run. */
bsv_code bsv_redo(bsv_revision *revision, bsv_error *error);
