/* The exponential of a general matrix, by scaling and squaring with a Taylor polynomial T:
 *
 *     exp A = T(A / 2^s)^(2^s).
 *
 * The degree and s keep the backward error below eps (Al-Mohy and Higham, SIAM J. Sci. Comput. 33,
 * 2011), and T is evaluated in blocks of four powers (Paterson and Stockmeyer, 1973).
 *
 * A large s would lose the slow modes of a stiff matrix, which are 1 + tiny after the scaling. So
 * each square is held as Y + D, where the diagonal D has a 1 for as long as that entry is near 1:
 *
 *     (Y + D)² = Y² + D Y + Y D + D.
 *
 * The error is estimated by carrying random errors of the size of each rounding through the
 * squarings, E ← X E + E X. That is done only where a bound from norms leaves room for doubt. */
#pragma once

#include "linalg/wide/function.h"
#include "linalg/wide/stored.h"

/* Sets X = exp A for the item, and returns the estimated error, or 0 if that is not needed. */
double TYPED(bsv_exponential)(const bsv_function_item *item);

/* Returns the bytes of scratch that this takes. */
int64_t TYPED(bsv_exponential_bytes)(int64_t n);

/* Returns exp(z) − 1, without the cancellation for a small z. */
static inline scalar exp_minus_1(scalar z) {
    const double x = real_part(z), y = imag_part(z), half_sine = sin(y / 2);
    return scalar_from(expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y));
}
