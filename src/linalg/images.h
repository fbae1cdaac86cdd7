/* The images f(λ) of a Hermitian matrix's eigenvalues under the matrix functions,
 * with the rules for a λ that is negative or may be zero. This file is plain C, so that the kernels
 * can include it. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "base/anywhere.h"
#include "batchsolve.h"

/* An item whose estimated relative error is above this is ill-conditioned. */
#define BSV_MOST_FUNCTION_ERROR 0x1p-7

/* The logarithm of a matrix within this 1-norm of I is small, and any method that works on A itself
 * would leave it an error of eps. So such a matrix takes the series in A − I. */
#define BSV_NEAR_IDENTITY 0.125

/* Up to this 1-norm, the exponential of a Hermitian matrix takes the series too. That needs few
 * products, and keeps the small entries that the eigenvectors would blur. */
#define BSV_SMALL_EXPONENT 0.75

/* An eigenvalue, with bounds on the error of its computation and on the effect of A's uncertainty.
 */
typedef struct {
    double value, error, uncertainty;
} bsv_eigenvalue;

/* f(λ), with a bound on the effect of that error. */
typedef struct {
    bsv_status status;
    double re, im, error;
} bsv_image;

/* A negative eigenvalue up to this many times its error and uncertainty is that of a semidefinite
 * matrix, whose entries may be sums with several roundings each. */
enum { BSV_NEGATIVE_NOISE = 16 };

BSV_ANYWHERE bsv_image bsv_image_at(double re, double im, double error) {
    const bsv_image image = {BSV_OK, re, im, error};
    return image;
}

BSV_ANYWHERE bsv_image bsv_no_image(bsv_status status) {
    const bsv_image image = {status, 0, 0, 0};
    return image;
}

/* Whether rounding can explain why an eigenvalue is not 0. */
BSV_ANYWHERE bool bsv_may_be_zero(bsv_eigenvalue eigenvalue) {
    const double noise = eigenvalue.error + eigenvalue.uncertainty;
    return eigenvalue.value <= noise && -eigenvalue.value <= BSV_NEGATIVE_NOISE * noise;
}

/* A large error is an estimate, and an image must not pass for 0 because that was a little low. */
BSV_ANYWHERE bsv_image bsv_exponential_of(bsv_eigenvalue eigenvalue) {
    const double value = exp(eigenvalue.value), error = eigenvalue.error;
    return bsv_image_at(value, 0, error < 1 ? value * error : exp(eigenvalue.value + 16 * error));
}

/* Returns λ^`power`. A negative λ has only whole powers, unless it may be zero. */
BSV_ANYWHERE bsv_image bsv_power_of(bsv_eigenvalue eigenvalue, double power) {
    const double size = fabs(eigenvalue.value);
    const bool is_whole = power == rint(power);
    if (power == 0)
        return bsv_image_at(1, 0, 0);
    if (bsv_may_be_zero(eigenvalue) && power < 0)
        return bsv_no_image(size == 0 ? BSV_UNDEFINED : BSV_ILL_CONDITIONED);
    if (size <= eigenvalue.error && power < 1)
        return bsv_image_at(0, 0, pow(eigenvalue.error, power));
    if (eigenvalue.value < 0 && !is_whole)
        return bsv_may_be_zero(eigenvalue) ? bsv_image_at(0, 0, 0) : bsv_no_image(BSV_UNDEFINED);
    double value = fabs(power) == 0.5 ? sqrt(size) : pow(eigenvalue.value, power);
    if (power == -0.5)
        value = 1 / value;
    return bsv_image_at(value, 0, size > 0 ? fabs(value * power) * (eigenvalue.error / size) : 0);
}

/* These two give a negative λ an image only if the matrix `is_complex`. */
BSV_ANYWHERE bsv_image bsv_root_of(bsv_eigenvalue eigenvalue, bool is_complex) {
    if (!is_complex || eigenvalue.value >= 0 || bsv_may_be_zero(eigenvalue))
        return bsv_power_of(eigenvalue, 0.5);
    const double root = sqrt(-eigenvalue.value);
    return bsv_image_at(0, root, eigenvalue.error / (2 * root));
}

BSV_ANYWHERE bsv_image bsv_logarithm_of(bsv_eigenvalue eigenvalue, bool is_complex) {
    const double size = fabs(eigenvalue.value);
    if (bsv_may_be_zero(eigenvalue))
        return bsv_no_image(size == 0 ? BSV_UNDEFINED : BSV_ILL_CONDITIONED);
    if (eigenvalue.value < 0 && !is_complex)
        return bsv_no_image(BSV_UNDEFINED);
    return bsv_image_at(log(size), eigenvalue.value < 0 ? M_PI : 0, eigenvalue.error / size);
}
