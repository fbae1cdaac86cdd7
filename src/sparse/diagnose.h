/* Explains to the user why a sparse item has failed. */
#pragma once

#include <complex.h>

#include "base/text.h"
#include "sparse/analysis.h"

/* Writes to `*cause` why the item with these `values` has its `status`, which is BSV_NONFINITE or
 * BSV_SINGULAR. Rows and columns are counted from 0 or 1, as in the user's pattern. The text is
 * empty if the matrix does not show a cause. */
bsv_code bsv_diagnose(const bsv_analysis *analysis, const double complex *values, bsv_status status,
                      bsv_text *cause, bsv_error *error);
