/* The retry computes in double precision, whatever the problem's type. These functions convert
 * between its numbers and those of a stored item, which has the problem's type and order. The
 * retry's own matrices are packed and column-major. */
#pragma once

#include "core/operation.h"
#include "cpu/conclude.h"
#include "cpu/implementation.h"
#include "linalg/cpu/dense.h"

/* The single-precision counterpart of `scalar`. */
#if BSV_COMPLEX
typedef float complex narrow;
#else
typedef float narrow;
#endif

/* Whether the problem's items are stored in single precision. */
static inline bool is_single(const bsv_problem *problem) {
    return problem->type == BSV_FLOAT32 || problem->type == BSV_COMPLEX64;
}

/* Returns element `at` of the stored `array`. */
static inline scalar stored_at(const bsv_problem *problem, const void *array, int64_t at) {
    return is_single(problem) ? ((const narrow *)array)[at] : ((const scalar *)array)[at];
}

/* Stores `value` as element `at` of `array`. Returns it as rounded to the problem's type, which is
 * the number that a check must see. */
static inline scalar store_at(const bsv_problem *problem, void *array, int64_t at, scalar value) {
    if (is_single(problem))
        return ((narrow *)array)[at] = (narrow)value;
    return ((scalar *)array)[at] = value;
}

/* Stores `value` as element `at` of an `array` of reals. Returns it as rounded to the problem's
 * precision. */
static inline double store_real_at(const bsv_problem *problem, void *array, int64_t at,
                                   double value) {
    bsv_store_real(problem->type, array, at, value);
    return bsv_load_real(problem->type, array, at);
}

/* Returns x·2^power, even if 2^power alone would overflow or underflow. */
static inline scalar shifted(scalar x, int power) {
    return scalar_from(ldexp(real_part(x), power), BSV_COMPLEX ? ldexp(imag_part(x), power) : 0);
}

/* Multiplies `count` values by 2^power, in place. */
static inline void shift_all(int64_t count, scalar *values, int power) {
    const bool has_factor = power >= DBL_MIN_EXP && power < DBL_MAX_EXP;
    const double factor = has_factor ? ldexp(1, power) : 0;
    for (int64_t at = 0; power != 0 && at < count; at++)
        values[at] = has_factor ? values[at] * factor : shifted(values[at], power);
}

/* Returns the p for which largest·2^p is in [1, 2), or 0 if `largest` is zero or not finite. */
static inline int unit_power(double largest) {
    return largest > 0 && isfinite(largest) ? -ilogb(largest) : 0;
}

/* Records the `residual` that a verifier has found for `item`, and the status that follows. */
static inline void conclude_verified(const bsv_problem *problem, const bsv_batch *item,
                                     double residual) {
    assert(item->residual);
    *item->residual = (float)residual;
    *item->status = residual <= problem->options.tolerance ? BSV_OK : BSV_INACCURATE;
}

/* Copies the rows×columns matrix `stored` to `matrix`. */
void TYPED(bsv_load_dense)(const bsv_problem *problem, int64_t rows, int64_t columns,
                           const void *stored, scalar *matrix);

/* Copies `matrix` to `stored`, and rounds `matrix` itself to the stored values. Returns whether
 * those are all finite. */
bool TYPED(bsv_store_dense)(const bsv_problem *problem, int64_t rows, int64_t columns,
                            scalar *matrix, void *stored);

/* Copies the values of the sparse item `stored` to `values`, in the order of the pattern's
 * columns. */
void TYPED(bsv_load_sparse)(const bsv_problem *problem, const void *stored, scalar *values);

/* Screens the dense square item `stored`, and loads it as bsv_load_square does. `sizes` is scratch
 * for 2 n numbers. Returns BSV_OK, BSV_NONFINITE or BSV_NOT_HERMITIAN. */
bsv_status TYPED(bsv_load_screened)(const bsv_problem *problem, const void *stored, scalar *matrix,
                                    double *sizes);

/* Writes to `matrix` the whole matrix that the dense square item `stored` stands for, according to
 * the options `uplo` and `assume`. */
void TYPED(bsv_load_square)(const bsv_problem *problem, const void *stored, scalar *matrix);

/* Whether the item's right-hand sides are all finite. It is true if the item has none. */
bool TYPED(bsv_has_finite_rhs)(const bsv_problem *problem, const bsv_batch *item);
