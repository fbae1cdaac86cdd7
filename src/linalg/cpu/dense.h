/* Small steps on packed column-major matrices. */
#pragma once

#include "cpu/typed/entries.h"
#include "cpu/typed/lapack.h"

/* Between a matrix as stored and a packed column-major one, which is `scale` times it. */
static inline void load_matrix(const bsv_problem *problem, int64_t m, int64_t n,
                               const scalar *stored, real scale, scalar *packed) {
    const strides at = strides_of(problem, m, n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            packed[i + j * m] = stored[i * at.row + j * at.column] * scale;
}

static inline void store_matrix(const bsv_problem *problem, int64_t m, int64_t n,
                                const scalar *packed, scalar *stored) {
    const strides at = strides_of(problem, m, n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            stored[i * at.row + j * at.column] = packed[i + j * m];
}

/* Clears what lies strictly above, or strictly below, the diagonal. */
static inline void clear_triangle(int64_t n, bool above, scalar *matrix) {
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = above ? 0 : j + 1; i < (above ? j : n); i++)
            matrix[i + j * n] = 0;
}

/* For entries of any magnitude. */
static inline double frobenius_norm(int64_t count, const scalar *entries) {
    const real scale = unit_scale(largest_of(entries, count));
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += abs2(entries[i] * scale);
    return sqrt(sum) / scale;
}

/* c ← op(a)·op(b) − keep·c, for an m×n result and an inner length of k. */
static inline void multiply(enum CBLAS_TRANSPOSE op_a, enum CBLAS_TRANSPOSE op_b, int64_t m,
                            int64_t n, int64_t k, const scalar *a, const scalar *b, real keep,
                            scalar *c) {
    BLAS(gemm)
    (CblasColMajor, op_a, op_b, (int)m, (int)n, (int)k, BLAS_FACTOR(1), a,
     (int)(op_a == CblasNoTrans ? m : k), b, (int)(op_b == CblasNoTrans ? k : n),
     BLAS_FACTOR(-keep), c, (int)m);
}

/* x ← T⁻¹ x or T⁻ᴴ x, for a triangle T of `factors` and `count` columns. */
static inline void divide_by_triangle(enum CBLAS_UPLO side, bool adjoint, int n,
                                      const scalar *factors, int count, scalar *x) {
    const enum CBLAS_TRANSPOSE op = adjoint ? CblasConjTrans : CblasNoTrans;
    if (count == 1) {
        BLAS(trsv)(CblasColMajor, side, op, CblasNonUnit, n, factors, n, x, 1);
        return;
    }
    BLAS(trsm)
    (CblasColMajor, CblasLeft, side, op, CblasNonUnit, n, count, BLAS_FACTOR(1), factors, n, x, n);
}

/* x ← A⁻¹ x or A⁻ᴴ x, from the factors that LAPACK makes of such a matrix. */
static inline void divide_by_factors(bsv_assumption assume, int n, const scalar *factors,
                                     const lapack_int *pivots, bool adjoint, int count, scalar *x) {
    if (assume == BSV_ASSUME_GENERAL) {
        LAPACK(getrs)
        (LAPACK_COL_MAJOR, adjoint ? LAPACK_ADJOINT : 'N', n, count, factors, n, pivots, x, n);
    } else if (assume == BSV_ASSUME_SPD) {
        divide_by_triangle(CblasLower, false, n, factors, count, x);
        divide_by_triangle(CblasLower, true, n, factors, count, x);
    } else {
        divide_by_triangle(assume == BSV_ASSUME_LOWER ? CblasLower : CblasUpper, adjoint, n,
                           factors, count, x);
    }
}

/* ‖L Lᴴ − A‖ / ‖A‖. It uses up both. */
static inline double cholesky_residual(int64_t n, scalar *matrix, scalar *factor) {
    double largest = 0; /* no entry exceeds the diagonal's largest */
    for (int64_t i = 0; i < n; i++)
        largest = worse(largest, real_part(matrix[i + i * n]));
    const real root = unit_scale(sqrt(largest));
    double norm2 = 0, misfit2 = 0;
    for (int64_t at = 0; at < n * n; at++) {
        norm2 += abs2(matrix[at] = matrix[at] * root * root);
        factor[at] *= root;
    }
    multiply(CblasNoTrans, CblasConjTrans, n, n, n, factor, factor, 1, matrix);
    for (int64_t at = 0; at < n * n; at++)
        misfit2 += abs2(matrix[at]);
    return sqrt(misfit2 / norm2);
}

/* ‖gram − I‖ / √k */
static inline double distance_from_identity(int64_t k, scalar *gram) {
    for (int64_t j = 0; j < k; j++)
        gram[j + j * k] -= 1;
    return frobenius_norm(k * k, gram) / sqrt((double)k);
}

/* The power of two that takes √diagonal into [1, 2), which equilibrates a positive definite matrix.
 */
static inline real root_scale(scalar diagonal) {
    return unit_scale(sqrt(fabs((double)real_part(diagonal))));
}

/* x·r·c for powers of two, with no overflow or underflow on the way. */
static inline scalar scaled_by(scalar x, real r, real c) {
    return (r < 1) == (c < 1) ? x * r * c : x * (r * c);
}

/* The worst underflow_error among an item's right-hand sides, given them scaled and packed. */
static inline double rhs_underflow(const bsv_problem *problem, const bsv_batch *item,
                                   const scalar *scaled) {
    const bsv_operand *b = &problem->operands[1];
    const strides at = strides_of(problem, b->rows, b->columns);
    double error = 0;
    for (int64_t j = 0; j < b->columns; j++) {
        double given = 0;
        for (int64_t i = 0; i < b->rows; i++)
            given = worse(
                given,
                largest_part(((const scalar *)item->operands[1])[i * at.row + j * at.column]));
        error = worse(error, underflow_error(given, largest_of(scaled + j * b->rows, b->rows)));
    }
    return error;
}
