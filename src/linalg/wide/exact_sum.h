/* Sums of products that are as accurate as if they were computed in twice the working precision
 * (Ogita, Rump and Oishi, "Accurate sum and dot product", SIAM J. Sci. Comput. 26, 2005, algorithm
 * Dot2). A sum is kept as high + low. The rounding errors of each step are found exactly,
 *
 *     a·b = product + product_error,    high − product = sum + sum_error,
 *
 * and are collected in `low`. The compiler must not contract these operations. */
#pragma once

#include "base/scalar.h"

/* (high, low) ← (high, low) − a·b, for real numbers. */
static inline void subtract_exactly(double a, double b, double *high, double *low) {
    const double product = a * b, product_error = fma(a, b, -product);
    const double sum = *high - product, taken = sum - *high;
    *low += (*high - (sum - taken)) - (product + taken) - product_error;
    *high = sum;
}

/* (high, low) ← (high, low) − a·b, for real or complex numbers. */
static inline void subtract_product(scalar a, scalar b, scalar *high, scalar *low) {
    double *high_parts = (double *)high, *low_parts = (double *)low;
    subtract_exactly(real_part(a), real_part(b), &high_parts[0], &low_parts[0]);
#if BSV_COMPLEX
    subtract_exactly(-imag_part(a), imag_part(b), &high_parts[0], &low_parts[0]);
    subtract_exactly(real_part(a), imag_part(b), &high_parts[1], &low_parts[1]);
    subtract_exactly(imag_part(a), real_part(b), &high_parts[1], &low_parts[1]);
#endif
}
