/* Chooses the pivots that all items share in sparse LU on the GPU. KLU factors one sample item with
 * threshold pivoting, and the order of its pivots is then fixed for the whole batch. */
#pragma once

#include <complex.h>

#include "sparse/analysis.h"

/* The most items that are read to choose pivots. */
enum { BSV_MOST_SAMPLES = 8 };

/* Writes the values of item number `item` of a batch to `values`, in the pattern's order by
 * rows. */
typedef bsv_code (*bsv_sample_reader)(void *context, int64_t item, double complex *values,
                                      bsv_error *error);

/* Chooses the pivots, and compiles analysis->program for them.
 *
 * It calls `read` with `context` for a few items that are spread over the `items` of the batch, and
 * takes the pivots of the first that is finite and not nearly singular. If there is no such item,
 * it takes those of random values. If the program would make the analysis larger than `limit`
 * bytes, it is not compiled, and its size is only added to analysis->bytes. */
bsv_code bsv_choose_pivots(bsv_analysis *analysis, int64_t items, bsv_sample_reader read,
                           void *context, int64_t limit, bsv_error *error);

/* Scales the rows and then the columns of a matrix by powers of two, so that the largest real or
 * imaginary part of each is in [1, 2). It reads `values` by rows, and writes the result to
 * `by_columns`. `row_scale` is workspace with a number for each row. Returns false if a value is
 * not finite. */
bool bsv_equilibrate(const bsv_pattern *pattern, const double complex *values, double *row_scale,
                     double complex *by_columns);
