/* Screens a sparse matrix that must be Hermitian. Its pattern is symmetric, with a whole diagonal.
 */
#pragma once

#include "linalg/wide/stored.h"

/* Writes to `values`, by rows, the Hermitian matrix of the lower triangle of `stored`, and to
 * `sizes` the size of each row. `work` is scratch for n numbers. Returns BSV_OK, BSV_NONFINITE or
 * BSV_NOT_HERMITIAN. */
bsv_status TYPED(bsv_load_sparse_hermitian)(const bsv_problem *problem, const void *stored,
                                            scalar *values, double *sizes, double *work);
