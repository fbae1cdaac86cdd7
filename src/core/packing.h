/* A Hermitian matrix of which one triangle is stored as a list, row by row (--packed). This file is
 * plain C, so that the kernels can include it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/anywhere.h"

typedef enum { BSV_NOT_PACKED, BSV_LOWER_BY_ROWS, BSV_UPPER_BY_ROWS } bsv_packing;

/* Returns whether the entry (i, j) is the conjugate of what the list holds for it. */
BSV_ANYWHERE bool bsv_is_mirrored_in_list(bsv_packing packing, int64_t i, int64_t j) {
    return packing == BSV_LOWER_BY_ROWS ? i < j : i > j;
}

/* Returns the place in the list of the entry (i, j) of an n×n matrix, or of its mirror image. */
BSV_ANYWHERE int64_t bsv_place_in_list(bsv_packing packing, int64_t n, int64_t i, int64_t j) {
    const int64_t low = i < j ? i : j, high = i + j - low;
    return packing == BSV_LOWER_BY_ROWS ? high * (high + 1) / 2 + low
                                        : low * (2 * n - low - 1) / 2 + high;
}
