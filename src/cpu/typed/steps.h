/* Steps that dense methods share. */
#pragma once

#include "base/scalar.h"
#include "ops/problem.h"

/* Where entry (i, j) of a stored matrix is: i·row + j·column. */
typedef struct {
    int64_t row, column;
} strides;

static inline strides strides_of(const bsv_problem *problem, int64_t rows, int64_t columns) {
    return problem->options.column_major ? (strides){1, rows} : (strides){columns, 1};
}

/* The largest real or imaginary part; not finite if any is not. */
static inline double largest_of(const scalar *values, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = worse(largest, is_finite(values[i]) ? largest_part(values[i]) : NAN);
    return largest;
}

/* True also for an operation without right sides. */
static inline bool sides_are_finite(const bsv_problem *problem, const bsv_batch *item) {
    return isfinite(largest_of(item->operands[1], problem->operands[1].elements));
}

/* Screens the stored item `a` and writes the whole Hermitian matrix that it stands for, times
 * `*scale`, to the column-major `scaled`. Without uplo that matrix is the lower triangle's.
 * With `scale` NULL it is not scaled. */
bsv_status TYPED(bsv_load_hermitian)(const bsv_problem *problem, const scalar *a, scalar *scaled,
                                     real *scale);

/* Turns `vector` so that the component that `rule` picks is real and positive. Returns the factor.
 */
scalar TYPED(bsv_apply_phase)(bsv_phase rule, int64_t length, scalar *vector);

/* In place, for a packed column-major matrix, with zeros above the diagonal. */
bsv_status TYPED(bsv_factor_cholesky)(int64_t n, scalar *matrix);

/* Records an item's outcome: judges the residual, and fills a failed item's results with NaN. */
void TYPED(bsv_conclude)(const bsv_problem *problem, const bsv_batch *item, bsv_status status,
                         double residual);
