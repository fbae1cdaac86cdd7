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
 * not finite. The parts are dealt out to lanes that do not depend on each other, so that the
 * compiler can put them in vector registers. */
static inline double largest_of(const scalar *values, int64_t count) {
    enum { AT_ONCE = 64 / sizeof(real) };
    const real *parts = (const real *)values;
    const int64_t stop = count * (1 + BSV_COMPLEX);
    double largest = 0, zero = 0; /* 0·x is NaN unless x is finite */
    int64_t at = 0;
    if (stop / AT_ONCE >= 4) {
        real lane_largest[AT_ONCE] = {0}, lane_zero[AT_ONCE] = {0};
        for (; at + AT_ONCE <= stop; at += AT_ONCE)
#pragma GCC unroll 1
            for (int lane = 0; lane < AT_ONCE; lane++) {
                const real size = (real)fabs((double)parts[at + lane]);
                lane_largest[lane] = lane_largest[lane] > size ? lane_largest[lane] : size;
                lane_zero[lane] += 0 * size;
            }
        for (int lane = 0; lane < AT_ONCE; lane++) {
            largest = max_of(largest, lane_largest[lane]);
            zero += lane_zero[lane];
        }
    }
    bool are_finite = zero == 0;
    for (; at < stop; at++) {
        largest = max_of(largest, fabs((double)parts[at]));
        are_finite &= isfinite(parts[at]) != 0;
    }
    return are_finite ? largest : (double)NAN;
}

/* Returns whether the right-hand sides of `item` are all finite, which is also true for an
 * operation that has none. */
static inline bool rhs_is_finite(const bsv_problem *problem, const bsv_batch *item) {
    return isfinite(largest_of(item->operands[1], problem->operands[1].elements));
}
