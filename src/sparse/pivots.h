/* Chooses the pivots that all items share on the GPU. */
#pragma once

#include <complex.h>

#include "sparse/analysis.h"

/* Puts the values of one item of a batch into `values`. */
typedef bsv_code (*bsv_sample_reader)(void *context, int64_t item, double complex *values,
                                      bsv_error *error);

/* Takes the pivots of the first of a few items, from all over the `items`, that is finite and not
 * close to singular, or of random values if there is none, and compiles analysis->program. If that
 * would make the analysis larger than `limit`, it only adds the size to analysis->bytes. */
bsv_code bsv_choose_pivots(bsv_analysis *analysis, int64_t items, bsv_sample_reader read,
                           void *context, int64_t limit, bsv_error *error);

/* Scales rows, then columns, by powers of two to a largest part in [1, 2), and orders the values by
 * columns. `row_scale` is workspace. False if a value is not finite. */
bool bsv_equilibrate(const bsv_pattern *pattern, const double complex *values, double *row_scale,
                     double complex *by_columns);
