/* The sizes of the GPU method `lanczos`, which its descriptor needs too. */
#pragma once

#include <stdint.h>

/* The vectors to which T is applied at once. That many copies of a value can be found. */
enum { BSV_MODE_BLOCK = 8 };

/* Returns the vectors that a restart keeps, in whole blocks, if `wanted` pairs are asked for. */
static inline int64_t bsv_kept_vectors(int64_t wanted) {
    return (wanted + wanted / 4) / BSV_MODE_BLOCK * BSV_MODE_BLOCK + 3 * BSV_MODE_BLOCK;
}

/* Returns the vectors of a full basis. */
static inline int64_t bsv_basis_vectors(int64_t wanted) {
    return bsv_kept_vectors(wanted) + (wanted / 2 / BSV_MODE_BLOCK + 5) * BSV_MODE_BLOCK;
}
