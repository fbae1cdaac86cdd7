/* Says more about the first failed items than their status does. */
#pragma once

#include "run/state.h"

/* On rank 0: fills run->causes. */
bsv_code bsv_run_diagnose(bsv_run *run, bsv_error *error);
