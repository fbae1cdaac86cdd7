/* An estimate of ‖A⁻¹‖₁ from any factorization of A. Vectors are passed as void pointers, so that
 * code compiled for one type can call the version for another. */
#pragma once

#include "cpu/implementation.h"

/* Overwrites `vector` with A⁻¹ vector, or with A⁻ᴴ vector if `adjoint` is set. */
typedef void bsv_inverse_product(const void *factors, bool adjoint, void *vector);

/* The inverse of an n×n matrix, known only by its products with vectors. */
typedef struct {
    bsv_inverse_product *apply;
    const void *factors; /* passed to `apply` */
    int64_t n;
} bsv_inverse;

/* One column of A⁻¹ and its 1-norm. */
typedef struct {
    int64_t index;
    double norm1; /* infinite or NaN if a solve has overflowed */
} bsv_inverse_column;

/* Returns a column of A⁻¹ whose 1-norm is about the largest, found in up to `rounds` rounds of two
 * solves each. `key` selects the random starting vector. `vector` is scratch for n numbers. */
typedef bsv_inverse_column bsv_column_finder(bsv_inverse inverse, uint64_t key, int rounds,
                                             void *vector);
bsv_column_finder BSV_EACH_TYPE(bsv_largest_inverse_column);

/* Returns rcond = 1 / (‖A‖₁ ‖A⁻¹‖₁), or 0 if either norm has overflowed or is NaN. */
static inline double bsv_rcond_of(double norm1, double inverse_norm1) {
    const double rcond = 1 / (norm1 * inverse_norm1);
    return rcond > 0 ? rcond : 0;
}
