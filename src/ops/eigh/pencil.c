#include "ops/eigh/pencil.h"

#include <string.h>

#include "core/bounds.h"
#include "linalg/cpu/cholesky.h"
#include "linalg/cpu/dense.h"

bsv_pencil TYPED(bsv_pencil_lay_out)(int64_t n, bsv_arena *arena) {
    bsv_pencil pencil = {.n = n, .balance = bsv_arena_take(arena, n, sizeof(real))};
    scalar **matrices[] = {&pencil.a, &pencil.b, &pencil.factor, &pencil.products};
    for (int i = 0; i < 4; i++)
        *matrices[i] = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    return pencil;
}

/* Scales `count` entries by the power of two that takes the largest near 1, and returns that
 * power. */
static real normalize(int64_t count, scalar *matrix) {
    const real scale = unit_scale(largest_of(matrix, count));
    for (int64_t at = 0; at < count; at++)
        matrix[at] *= scale;
    return scale;
}

/* Multiplies the n × `count` matrix by op(L)⁻¹ from the given side, in place. */
static void divide_by_factor(const bsv_pencil *pencil, CBLAS_SIDE side, CBLAS_TRANSPOSE op,
                             int64_t count, scalar *matrix) {
    const int n = (int)pencil->n;
    BLAS(trsm)
    (CblasColMajor, side, CblasLower, op, CblasNonUnit, n, (int)count, BLAS_FACTOR(1),
     pencil->factor, n, matrix, n);
}

bsv_status TYPED(bsv_pencil_reduce)(bsv_pencil *pencil, scalar *reduced) {
    const int64_t n = pencil->n;
    const size_t bytes = (size_t)(n * n) * sizeof(scalar);
    for (int64_t i = 0; i < n; i++)
        pencil->balance[i] = root_scale(pencil->b[i + i * n]);
    const bool is_zero = largest_of(pencil->a, n * n) == 0;
    for (int64_t j = 0, at = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++, at++) {
            pencil->a[at] = scaled_by(pencil->a[at], pencil->balance[i], pencil->balance[j]);
            pencil->b[at] = scaled_by(pencil->b[at], pencil->balance[i], pencil->balance[j]);
        }
    memcpy(pencil->factor, pencil->b, bytes);
    if (TYPED(bsv_factor_cholesky)(n, pencil->factor) != BSV_OK)
        return BSV_NOT_POSITIVE_DEFINITE;
    for (int64_t i = 0; i < n; i++)
        if (abs2(pencil->factor[i + i * n]) < BSV_LEAST_PIVOT_EPSILONS * REAL_EPSILON)
            return BSV_NOT_POSITIVE_DEFINITE;
    pencil->b_rcond =
        TYPED(bsv_cholesky_rcond)(n, pencil->b, pencil->factor, NULL, pencil->products);
    /* The entries of D A D are about as large as the eigenvalues, which must lie in the range of
     * the type. */
    if (!is_zero && !isnormal((real)largest_of(pencil->a, n * n)))
        return BSV_NONFINITE;
    pencil->a_scale = is_zero ? 1 : normalize(n * n, pencil->a);

    memcpy(reduced, pencil->a, bytes);
    divide_by_factor(pencil, CblasLeft, CblasNoTrans, n, reduced);
    divide_by_factor(pencil, CblasRight, CblasConjTrans, n, reduced);
    /* Rounding has left C not quite Hermitian, so it is averaged with its adjoint. */
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            reduced[i + j * n] = (reduced[i + j * n] + conjugate(reduced[j + i * n])) / 2;
            reduced[j + i * n] = conjugate(reduced[i + j * n]);
        }
    if (!isfinite(largest_of(reduced, n * n)))
        return BSV_NONFINITE;
    pencil->c_scale = normalize(n * n, reduced);
    return BSV_OK;
}

void TYPED(bsv_pencil_restore)(const bsv_pencil *pencil, int64_t count, scalar *vectors) {
    divide_by_factor(pencil, CblasLeft, CblasConjTrans, count, vectors);
    for (int64_t j = 0; j < count; j++)
        for (int64_t i = 0; i < pencil->n; i++)
            vectors[i + j * pencil->n] *= pencil->balance[i];
}

double TYPED(bsv_pencil_residual)(const bsv_pencil *pencil, int64_t count, const real *spectrum,
                                  scalar *vectors) {
    const int64_t n = pencil->n;
    scalar *products = pencil->products, *gram = pencil->factor;
    double weighted = 0; /* ‖V Λ‖² */
    for (int64_t j = 0, at = 0; j < count; j++) {
        const double value = (double)spectrum[j] / pencil->c_scale;
        for (int64_t i = 0; i < n; i++, at++) {
            vectors[at] /= pencil->balance[i];
            weighted += abs2(vectors[at]) * value * value;
        }
    }
    const double a = frobenius_norm(n * n, pencil->a), b = frobenius_norm(n * n, pencil->b);
    const double v = frobenius_norm(n * count, vectors);
    multiply(CblasNoTrans, CblasNoTrans, n, count, n, pencil->b, vectors, 0, products);
    multiply(CblasConjTrans, CblasNoTrans, count, count, n, vectors, products, 0, gram);
    const double skew =
        distance_from_identity(count, gram) * (double)count * sqrt((double)n) / (b * v * v);
    for (int64_t j = 0; j < count; j++)
        for (int64_t i = 0; i < n; i++)
            products[i + j * n] *= spectrum[j] / pencil->c_scale;
    multiply(CblasNoTrans, CblasNoTrans, n, count, n, pencil->a, vectors, 1, products);
    return worse(relative(frobenius_norm(n * count, products), a * v + b * sqrt(weighted)), skew);
}
