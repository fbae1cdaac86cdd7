/* Small operations on dense matrices. They are packed and column-major, unless they are called
 * "stored", which means that they are in the problem's own order. */
#pragma once

#include "core/retry_limits.h"
#include "cpu/typed/entries.h"
#include "cpu/typed/lapack.h"

/* Copies the m×n matrix `stored`, times `scale`, to `packed`. */
static inline void load_matrix(const bsv_problem *problem, int64_t m, int64_t n,
                               const scalar *stored, real scale, scalar *packed) {
    const strides at = strides_of(problem, m, n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            packed[i + j * m] = stored[i * at.row + j * at.column] * scale;
}

/* Copies the m×n matrix `packed` to `stored`. */
static inline void store_matrix(const bsv_problem *problem, int64_t m, int64_t n,
                                const scalar *packed, scalar *stored) {
    const strides at = strides_of(problem, m, n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            stored[i * at.row + j * at.column] = packed[i + j * m];
}

/* Zeroes the entries strictly above the diagonal, or strictly below it if `above` is false. */
static inline void clear_triangle(int64_t n, bool above, scalar *matrix) {
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = above ? 0 : j + 1; i < (above ? j : n); i++)
            matrix[i + j * n] = 0;
}

/* Makes the n×n `matrix` the Hermitian one of its lower triangle. */
static inline void mirror_lower_triangle(int64_t n, scalar *matrix) {
    for (int64_t j = 0; j < n; j++) {
        matrix[j + j * n] = real_part(matrix[j + j * n]);
        for (int64_t i = j + 1; i < n; i++)
            matrix[j + i * n] = conjugate(matrix[i + j * n]);
    }
}

/* Whether the n×n `matrix` equals `sign` times its adjoint exactly. */
static inline bool equals_its_adjoint(int64_t n, const scalar *matrix, real sign) {
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++)
            if (matrix[i + j * n] != sign * conjugate(matrix[j + i * n]))
                return false;
    return true;
}

/* Returns the largest sum of a column of the n×n `matrix` + `shift`·I, in magnitudes. */
static inline double one_norm(int64_t n, const scalar *matrix, real shift) {
    double norm = 0;
    for (int64_t j = 0; j < n; j++) {
        double sum = 0;
        for (int64_t i = 0; i < n; i++)
            sum += magnitude(i == j ? matrix[i + j * n] + shift : matrix[i + j * n]);
        norm = worse(norm, sum);
    }
    return norm;
}

/* Returns Σ|entry·scale|², from partial sums that the compiler can put in vector registers. */
static inline double sum_of_squares(int64_t count, const scalar *entries, real scale) {
    enum { AT_ONCE = 8 };
    const real *parts = (const real *)entries;
    const int64_t stop = count * (1 + BSV_COMPLEX);
    double sum = 0;
    int64_t at = 0;
    if (stop >= 2 * (int64_t)AT_ONCE) {
        double sums[AT_ONCE] = {0};
        for (; at + AT_ONCE <= stop; at += AT_ONCE)
            for (int lane = 0; lane < AT_ONCE; lane++) {
                const double part = parts[at + lane] * scale;
                sums[lane] += part * part;
            }
        for (int lane = 0; lane < AT_ONCE; lane++)
            sum += sums[lane];
    }
    for (; at < stop; at++)
        sum += abs2(parts[at] * scale);
    return sum;
}

/* Returns √Σ|entry|². The entries are scaled if their squares come near the ends of the range. */
static inline double frobenius_norm(int64_t count, const scalar *entries) {
    const double sum = sum_of_squares(count, entries, 1);
    if (sum > 0x1p-800 && sum <= DBL_MAX)
        return sqrt(sum);
    const real scale = unit_scale(largest_of(entries, count));
    return sqrt(sum_of_squares(count, entries, scale)) / scale;
}

/* c ← op_a(a)·op_b(b) − keep·c, where c is m×n and the inner dimension is k. */
static inline void multiply(CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, int64_t m, int64_t n,
                            int64_t k, const scalar *a, const scalar *b, real keep, scalar *c) {
    BLAS(gemm)
    (CblasColMajor, op_a, op_b, (int)m, (int)n, (int)k, BLAS_FACTOR(1), a,
     (int)(op_a == CblasNoTrans ? m : k), b, (int)(op_b == CblasNoTrans ? k : n),
     BLAS_FACTOR(-keep), c, (int)m);
}

/* x ← T⁻¹ x, or T⁻ᴴ x if `adjoint` is set. T is the triangle `side` of the n×n `factors`, and x has
 * `count` columns. */
static inline void divide_by_triangle(CBLAS_UPLO side, bool adjoint, int n, const scalar *factors,
                                      int count, scalar *x) {
    const CBLAS_TRANSPOSE op = adjoint ? CblasConjTrans : CblasNoTrans;
    if (count == 1) {
        BLAS(trsv)(CblasColMajor, side, op, CblasNonUnit, n, factors, n, x, 1);
        return;
    }
    BLAS(trsm)
    (CblasColMajor, CblasLeft, side, op, CblasNonUnit, n, count, BLAS_FACTOR(1), factors, n, x, n);
}

/* x ← A⁻¹ x, or A⁻ᴴ x if `adjoint` is set, where x has `count` columns. Depending on `assume`,
 * `factors` is LAPACK's LU with its `pivots`, the Cholesky factor, or the triangular A itself. */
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

/* Returns ‖L Lᴴ − A‖ / ‖A‖ in Frobenius norms. It overwrites both `matrix` (A) and `factor` (L). */
static inline double cholesky_residual(int64_t n, scalar *matrix, scalar *factor) {
    double largest = 0; /* the largest entry of a positive definite A is on its diagonal */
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

/* Returns ‖gram − I‖ / √k, and leaves gram − I in the k×k `gram`. */
static inline double distance_from_identity(int64_t k, scalar *gram) {
    for (int64_t j = 0; j < k; j++)
        gram[j + j * k] -= 1;
    return frobenius_norm(k * k, gram) / sqrt((double)k);
}

/* Returns the power of two that takes √diagonal into [1, 2). Scaling row i and column i by that of
 * aᵢᵢ equilibrates a positive definite matrix. */
static inline real root_scale(scalar diagonal) {
    return unit_scale(sqrt(fabs((double)real_part(diagonal))));
}

/* Returns x·r·c for powers of two r and c, with no overflow or underflow in between. */
static inline scalar scaled_by(scalar x, real r, real c) {
    return (r < 1) == (c < 1) ? x * r * c : x * (r * c);
}

/* Returns the largest underflow_error of the item's right-hand sides, which measures what scaling
 * them has lost. `scaled` holds them after scaling, packed. */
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

/* Whether the LU `factors` of an equilibrated matrix have grown so much that a zero pivot does not
 * show the matrix to be singular. Their rounding errors are relative to their own size. */
static inline bool have_grown(int64_t n, const scalar *factors) {
    return !(largest_of(factors, n * n) <= BSV_MOST_GROWTH_PER_ROW * (double)n);
}
