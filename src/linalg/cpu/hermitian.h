/* Screens a stored item, and expands it to the Hermitian matrix that it stands for. */
#pragma once

#include "cpu/typed/entries.h"

/* Writes both triangles of the Hermitian matrix of the stored item `a` to the column-major
 * `scaled`. Without `uplo`, the lower triangle defines the matrix. Unless `scale` is NULL, the
 * matrix is multiplied by the power of two that takes its largest entry near 1, and `*scale` is set
 * to that factor.
 *
 * Returns BSV_OK, BSV_NONFINITE or BSV_NOT_HERMITIAN, or BSV_INACCURATE if it is left to the retry
 * to decide whether the item is Hermitian. */
bsv_status TYPED(bsv_load_hermitian)(const bsv_problem *problem, const scalar *a, scalar *scaled,
                                     real *scale);
