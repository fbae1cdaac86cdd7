/* From a stored item to the Hermitian matrix that it stands for. */
#pragma once

#include "cpu/typed/entries.h"

/* Screens the stored item `a` and writes the whole Hermitian matrix that it stands for, times
 * `*scale`, to the column-major `scaled`. Without uplo that matrix is the lower triangle's.
 * With `scale` NULL it is not scaled. BSV_INACCURATE leaves it to the retry to say whether the item
 * is Hermitian. */
bsv_status TYPED(bsv_load_hermitian)(const bsv_problem *problem, const scalar *a, scalar *scaled,
                                     real *scale);
