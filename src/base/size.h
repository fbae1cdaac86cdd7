/* Arithmetic on non-negative sizes. A result that overflows becomes BSV_TOO_LARGE, which is above
 * every limit, so a chain of sums and products needs only one test, at its end. */
#pragma once

#include <stdint.h>

#define BSV_TOO_LARGE INT64_MAX
#define BSV_MIB (INT64_C(1) << 20)
#define BSV_GIB (INT64_C(1) << 30)

/* Returns a + b, or BSV_TOO_LARGE on overflow. */
static inline int64_t bsv_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? BSV_TOO_LARGE : sum;
}

/* Returns a·b, or BSV_TOO_LARGE on overflow. */
static inline int64_t bsv_mul(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? BSV_TOO_LARGE : product;
}

/* Returns the smaller of a and b. */
static inline int64_t bsv_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Returns the larger of a and b. */
static inline int64_t bsv_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Returns the number in [low, high] that is nearest to `value`, or `low` if high < low. */
static inline int64_t bsv_clamp(int64_t value, int64_t low, int64_t high) {
    return bsv_max(low, bsv_min(value, high));
}

/* Returns a / b, rounded up. */
static inline int64_t bsv_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}
