/* What the code of eigh shares with its descriptor. */
#pragma once

#include <stdint.h>

/* The indices of the results. With values_only there is no BSV_EIGH_VECTORS. */
enum { BSV_EIGH_VALUES, BSV_EIGH_VECTORS };

/* The vectors of a block in the method `lanczos` on the GPU. That many copies of a value can be
 * found. */
enum { BSV_MODE_BLOCK = 8 };

/* Returns the vectors that a restart keeps, in whole blocks, if `wanted` pairs are asked for. */
static inline int64_t bsv_kept_vectors(int64_t wanted) {
    return ((wanted + wanted / 4) / BSV_MODE_BLOCK + 3) * BSV_MODE_BLOCK;
}

/* Returns the vectors of a full basis. */
static inline int64_t bsv_basis_vectors(int64_t wanted) {
    return bsv_kept_vectors(wanted) + (wanted / 2 / BSV_MODE_BLOCK + 5) * BSV_MODE_BLOCK;
}
