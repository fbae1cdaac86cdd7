/* The estimate of ‖A⁻¹‖₁, for any factors. Its vectors are untyped, so that code of one precision
 * can use the copy of another. */
#pragma once

#include "cpu/implementation.h"

/* vector ← A⁻¹ vector, or A⁻ᴴ vector. */
typedef void bsv_inverse_product(const void *factors, bool adjoint, void *vector);

typedef struct {
    bsv_inverse_product *apply;
    const void *factors;
    int64_t n;
} bsv_inverse;

typedef struct {
    int64_t index;
    double norm1; /* infinite or NaN if a solve has overflowed */
} bsv_inverse_column;

/* Finds a column of A⁻¹ that is about the largest, in up to `rounds` rounds, and leaves the last
 * one that it tried in `vector`. `key` picks the random start. */
typedef bsv_inverse_column bsv_column_finder(bsv_inverse inverse, uint64_t key, int rounds,
                                             void *vector);
bsv_column_finder BSV_EACH_TYPE(bsv_largest_inverse_column);

/* 1 / (‖A‖₁ ‖A⁻¹‖₁), and 0 after an overflow. */
static inline double bsv_rcond_of(double norm1, double inverse_norm1) {
    const double rcond = 1 / (norm1 * inverse_norm1);
    return rcond > 0 ? rcond : 0;
}
