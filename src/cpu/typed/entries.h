/* Finding and measuring the entries of a stored item, in the type that a file is compiled for. */
#pragma once

#include "base/scalar.h"
#include "core/operation.h"
#include "core/retry_limits.h"
#include "cpu/conclude.h"

/* Where entry (i, j) of a stored matrix is: i·row + j·column. */
typedef struct {
    int64_t row, column;
} strides;

static inline strides strides_of(const bsv_problem *problem, int64_t rows, int64_t columns) {
    return problem->options.column_major ? (strides){1, rows} : (strides){columns, 1};
}

/* The largest real or imaginary part; NaN if any is not finite. Without their signs, the bits of
 * numbers have their order, with NaN last. */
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

/* True also for an operation without right-hand sides. */
static inline bool rhs_is_finite(const bsv_problem *problem, const bsv_batch *item) {
    return isfinite(largest_of(item->operands[1], problem->operands[1].elements));
}
