/* The retry computes in double precision, whatever the problem's type. These go between its numbers
 * and those of an item. Matrices here are packed and column-major. */
#pragma once

#include "core/operation.h"
#include "cpu/conclude.h"
#include "cpu/implementation.h"
#include "linalg/cpu/dense.h"

#if BSV_COMPLEX
typedef float complex narrow;
#else
typedef float narrow;
#endif

static inline bool is_single(const bsv_problem *problem) {
    return problem->type == BSV_FLOAT32 || problem->type == BSV_COMPLEX64;
}

static inline scalar stored_at(const bsv_problem *problem, const void *array, int64_t at) {
    return is_single(problem) ? ((const narrow *)array)[at] : ((const scalar *)array)[at];
}

/* These two return the number as it is stored, which is what a check must see. */
static inline scalar store_at(const bsv_problem *problem, void *array, int64_t at, scalar value) {
    if (is_single(problem))
        return ((narrow *)array)[at] = (narrow)value;
    return ((scalar *)array)[at] = value;
}

static inline double store_real_at(const bsv_problem *problem, void *array, int64_t at,
                                   double value) {
    bsv_store_real(problem->type, array, at, value);
    return bsv_load_real(problem->type, array, at);
}

/* x·2^power, with no overflow or underflow on the way. */
static inline scalar shifted(scalar x, int power) {
    return scalar_from(ldexp(real_part(x), power), BSV_COMPLEX ? ldexp(imag_part(x), power) : 0);
}

static inline void shift_all(int64_t count, scalar *values, int power) {
    for (int64_t at = 0; power != 0 && at < count; at++)
        values[at] = shifted(values[at], power);
}

/* The power of two that takes `largest` into [1, 2). It is 0 for 0, and for what is not finite. */
static inline int unit_power(double largest) {
    return largest > 0 && isfinite(largest) ? -ilogb(largest) : 0;
}

void TYPED(bsv_load_dense)(const bsv_problem *problem, int64_t rows, int64_t columns,
                           const void *stored, scalar *matrix);

/* Leaves `matrix` as it is stored. Returns whether that is finite. */
bool TYPED(bsv_store_dense)(const bsv_problem *problem, int64_t rows, int64_t columns,
                            scalar *matrix, void *stored);

/* The values of a sparse item, in the order of the pattern's columns. */
void TYPED(bsv_load_sparse)(const bsv_problem *problem, const void *stored, scalar *values);

/* The whole square matrix that a dense item stands for, by `uplo` and `assume`. The first screens
 * it, for which `sizes` has room for 2 n numbers. */
bsv_status TYPED(bsv_load_screened)(const bsv_problem *problem, const void *stored, scalar *matrix,
                                    double *sizes);
void TYPED(bsv_load_square)(const bsv_problem *problem, const void *stored, scalar *matrix);

/* Whether the item's right-hand sides are finite, or it has none. */
bool TYPED(bsv_has_finite_rhs)(const bsv_problem *problem, const bsv_batch *item);
