/* Finding and measuring the entries of a stored item, in the type that a file is compiled for. */
#pragma once

#include "base/scalar.h"
#include "core/operation.h"
#include "core/retry_limits.h"
#include "cpu/conclude.h"

/* The strides of a stored matrix, whose entry (i, j) has the index i·row + j·column. */
typedef struct {
    int64_t row, column;
} strides;

/* Returns the strides of a rows × columns matrix in the problem's storage order. */
static inline strides strides_of(const bsv_problem *problem, int64_t rows, int64_t columns) {
    return problem->options.column_major ? (strides){1, rows} : (strides){columns, 1};
}

/* Returns the largest magnitude of any real or imaginary part of `count` values, or NaN if one is
 * not finite. It compares bits: without their signs, these have the order of the numbers, with NaN
 * above infinity. */
static inline double largest_of(const scalar *values, int64_t count) {
    typedef union {
        real value;
        real_bits bits;
    } number;
    number largest = {0};
    for (int64_t i = 0; i < count * (1 + BSV_COMPLEX); i++) {
        const number part = {(real)fabs((double)((const real *)values)[i])};
        largest.bits = part.bits > largest.bits ? part.bits : largest.bits;
    }
    return isfinite(largest.value) ? (double)largest.value : (double)NAN;
}

/* Returns whether the right-hand sides of `item` are all finite, which is also true for an
 * operation that has none. */
static inline bool rhs_is_finite(const bsv_problem *problem, const bsv_batch *item) {
    return isfinite(largest_of(item->operands[1], problem->operands[1].elements));
}
