/* Scales a matrix so that n entries in different rows and columns are near 1, and none is much
 * larger (Olschowka and Neumaier, Linear Algebra Appl. 240, 1996). Those entries have the largest
 * product, which no scaling changes. So this undoes units that equilibration is misled by. */
#pragma once

#include "sparse/columns.h"

enum { BSV_ZERO_EXPONENT = INT16_MIN, BSV_MATCHING_WORK_PER_ROW = 6 };

/* `exponents` has each entry's, or BSV_ZERO_EXPONENT. With the powers of two of its row and its
 * column added, none may be above 0. That stays so, and n of them become 0. False if there are no n
 * such entries; the powers are then still usable. */
bool bsv_scale_by_matching(bsv_columns matrix, const int16_t *exponents, int *row_power,
                           int *column_power, int32_t *work);
