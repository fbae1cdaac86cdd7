/* The determinant from LAPACK's factors, and the check of those factors. op.c has the formulas. */
#pragma once

#include "base/random.h"
#include "linalg/cpu/dense.h"

/* The number mantissa·2^exponent. It is zero if the mantissa is. */
typedef struct {
    double complex mantissa;
    int64_t exponent;
} determinant;

/* Multiplies `*product` by `factor`, and takes the larger part of its mantissa back into [½, 1). */
static inline void multiply_by(determinant *product, double complex factor) {
    const double complex whole = product->mantissa * factor;
    int exponent = 0;
    (void)frexp(fmax(fabs(creal(whole)), fabs(cimag(whole))), &exponent);
    product->mantissa = ldexp(creal(whole), -exponent) + ldexp(cimag(whole), -exponent) * I;
    product->exponent += exponent;
}

/* Returns the determinant of the n×n matrix that has these `factors`. They are those of LU or of
 * Cholesky, or a triangular matrix itself, as `assume` says. Only LU reads `pivots`. */
static inline determinant determinant_of(bsv_assumption assume, int64_t n, const scalar *factors,
                                         const lapack_int *pivots) {
    determinant product = {.mantissa = 1};
    for (int64_t i = 0; i < n; i++) {
        const scalar diagonal = factors[i + i * n];
        const bool swaps_rows = assume == BSV_ASSUME_GENERAL && pivots[i] != i + 1;
        multiply_by(&product, swaps_rows ? -diagonal : diagonal);
        if (assume == BSV_ASSUME_SPD)
            multiply_by(&product, conjugate(diagonal));
    }
    return product;
}

/* Returns value / |value|, or 0 for 0. */
static inline double complex sign_of(determinant value) {
    return value.mantissa == 0 ? 0 : value.mantissa / cabs(value.mantissa);
}

/* Returns log |value|, which is −∞ for 0. */
static inline double log_magnitude_of(determinant value) {
    return log(cabs(value.mantissa)) + (double)value.exponent * log(2);
}

/* Writes the n numbers of the probe to `vector`. */
static inline void load_probe(int64_t n, scalar *vector) {
    for (int64_t i = 0; i < n; i++)
        vector[i] = (real)bsv_random_uniform(0, (uint64_t)i);
}

/* Returns the backward error of `y` as the solution of `matrix` y = probe. `misfit` and `row_sums`
 * are scratch for n numbers each. */
static inline double probe_residual(int64_t n, const scalar *matrix, const scalar *y,
                                    scalar *misfit, double *row_sums) {
    load_probe(n, misfit);
    const double given = largest_of(misfit, n);
    multiply(CblasNoTrans, CblasNoTrans, n, 1, n, matrix, y, 1, misfit);
    for (int64_t i = 0; i < n; i++)
        row_sums[i] = 0;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            row_sums[i] += magnitude(matrix[i + j * n]);
    double error = 0, norm = 0, size = 0;
    for (int64_t i = 0; i < n; i++) {
        error = worse(error, magnitude(misfit[i]));
        norm = worse(norm, row_sums[i]);
        size = worse(size, magnitude(y[i]));
    }
    return relative(error, norm * size + given);
}
