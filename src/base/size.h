/* Arithmetic on non-negative sizes. An overflow saturates at BSV_TOO_LARGE, which no limit admits,
 * so a chain of sums and products needs one test at its end. */
#pragma once

#include <stdint.h>

#define BSV_TOO_LARGE INT64_MAX
#define BSV_MIB (INT64_C(1) << 20)
#define BSV_GIB (INT64_C(1) << 30)

static inline int64_t bsv_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? BSV_TOO_LARGE : sum;
}

static inline int64_t bsv_mul(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? BSV_TOO_LARGE : product;
}

static inline int64_t bsv_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t bsv_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t bsv_clamp(int64_t value, int64_t low, int64_t high) {
    return bsv_max(low, bsv_min(value, high));
}

static inline int64_t bsv_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}
