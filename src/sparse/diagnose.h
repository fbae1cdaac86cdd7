#pragma once

#include <complex.h>

#include "base/text.h"
#include "sparse/analysis.h"

/* Says why an item is BSV_NONFINITE or BSV_SINGULAR, with indices in the user's base. `cause` stays
 * empty if the matrix does not show it. */
bsv_code bsv_diagnose(const bsv_analysis *analysis, const double complex *values, bsv_status status,
                      bsv_text *cause, bsv_error *error);
