/* Scales the rows and columns of a matrix by powers of two, so that n entries in different rows and
 * columns are near 1 and no entry is much larger. With eᵢⱼ for the exponent of aᵢⱼ, it finds powers
 * r and c such that
 *
 *     eᵢⱼ + rᵢ + cⱼ ≤ 0,   with equality for those n entries.
 *
 * Of all such sets of n entries, these have the largest product, and no scaling changes which set
 * that is. So this undoes differences in units that mislead equilibration. See Olschowka and
 * Neumaier, "A new pivoting strategy for Gaussian elimination", Linear Algebra Appl. 240, 1996. */
#pragma once

#include "sparse/columns.h"

enum {
    BSV_ZERO_EXPONENT = INT16_MIN, /* stands for the exponent of an entry that is zero */
    BSV_MATCHING_WORK_PER_ROW = 6  /* integers of workspace */
};

/* Updates `row_power` and `column_power` to such r and c. On entry they must already satisfy the
 * inequality. `exponents` holds the exponent of each entry, listed by columns, and `work` has room
 * for n·BSV_MATCHING_WORK_PER_ROW integers. Returns false if there are no n nonzero entries in
 * different rows and columns; the powers then still satisfy the inequality. Otherwise `work` starts
 * with the column of each row's entry. */
bool bsv_scale_by_matching(bsv_columns matrix, const int16_t *exponents, int *row_power,
                           int *column_power, int32_t *work);
