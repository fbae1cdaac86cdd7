/* Steps that dense methods share. */
#pragma once

#include "base/scalar.h"
#include "cpu/conclude.h"
#include "ops/doubt.h"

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

/* True also for an operation without right sides. */
static inline bool sides_are_finite(const bsv_problem *problem, const bsv_batch *item) {
    return isfinite(largest_of(item->operands[1], problem->operands[1].elements));
}

/* Screens the stored item `a` and writes the whole Hermitian matrix that it stands for, times
 * `*scale`, to the column-major `scaled`. Without uplo that matrix is the lower triangle's.
 * With `scale` NULL it is not scaled. BSV_INACCURATE leaves it to the retry to say whether the item
 * is Hermitian. */
bsv_status TYPED(bsv_load_hermitian)(const bsv_problem *problem, const scalar *a, scalar *scaled,
                                     real *scale);

/* Whether one of the `subset` of n ascending values is small beside the largest: see ops/doubt.h.
 */
static inline bool has_small_value(bsv_range subset, int64_t n, const real *values) {
    const double largest = fmax(fabs((double)values[0]), fabs((double)values[n - 1]));
    bool is_so = false;
    for (int64_t j = subset.start; j < subset.stop; j++)
        is_so |= fabs((double)values[j]) < bsv_small_value(BSV_DOUBLE) * largest;
    return is_so;
}

/* Turns `vector` so that the component that the problem's rule picks is real and positive. Returns
 * the factor. */
scalar TYPED(bsv_apply_phase)(const bsv_problem *problem, int64_t length, scalar *vector);

/* In place, for a packed column-major matrix, with zeros above the diagonal. */
bsv_status TYPED(bsv_factor_cholesky)(int64_t n, scalar *matrix);

/* An estimate of 1 / (‖D A D‖₁ ‖(D A D)⁻¹‖₁), from a whole `matrix` and its Cholesky `factor`. D is
 * `balance`, or the identity if that is NULL. `vector` has room for n numbers. */
double TYPED(bsv_cholesky_rcond)(int64_t n, const scalar *matrix, const scalar *factor,
                                 const real *balance, scalar *vector);
