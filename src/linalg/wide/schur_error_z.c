#include "linalg/wide/schur_error.h"

#include <string.h>

#include "linalg/wide/product.h"
#include "linalg/wide/stored.h"

void bsv_schur_bound_rounding(const bsv_schur *schur, CBLAS_TRANSPOSE op_left, const scalar *left,
                              const scalar *middle, CBLAS_TRANSPOSE op_right, const scalar *right) {
    const int n = (int)schur->n;
    const int64_t count = schur->n * n;
    double *of_middle = (double *)schur->spare[0], *of_right = of_middle + count,
           *of_left = (double *)schur->spare[1], *product = of_left + count;
    for (int64_t at = 0; at < count; at++) {
        of_middle[at] = largest_part(middle[at]);
        of_right[at] = largest_part(right[at]);
        of_left[at] = largest_part(left[at]);
    }
    cblas_dgemm(CblasColMajor, CblasNoTrans, op_right, n, n, n, 1, of_middle, n, of_right, n, 0,
                product, n);
    cblas_dgemm(CblasColMajor, op_left, CblasNoTrans, n, n, n, DBL_EPSILON, of_left, n, product, n,
                0, schur->rounding, n);
}

static double spread_of_scales(const bsv_schur *schur) {
    double least = 1, most = 1;
    for (int i = schur->first - 1; i < schur->last; i++) {
        least = fmin(least, schur->scales[i]);
        most = fmax(most, schur->scales[i]);
    }
    return most / least;
}

bool bsv_schur_has_spread_scales(const bsv_schur *schur) {
    return spread_of_scales(schur) > 0x1p10;
}

/* Errors beside a large eigenvalue λₖ act on far smaller ones as the error −Eᵢₖ Eₖⱼ / λₖ does. */
static void add_second_order(const bsv_schur *schur) {
    const int64_t n = schur->n;
    double *sizes = schur->real_work;
    for (int64_t i = 0; i < n; i++)
        sizes[i] = magnitude(schur->t[i + i * n]);
    for (int64_t k = 0; k < n; k++)
        for (int64_t j = 0; j < n; j++) {
            const double far_smaller = 0x1p-20 * sizes[k];
            if (sizes[j] >= far_smaller)
                continue;
            const scalar factor = schur->error[k + j * n] / schur->t[k + k * n];
            for (int64_t i = 0; i < n; i++)
                if (sizes[i] < far_smaller)
                    schur->error[i + j * n] -= schur->error[i + k * n] * factor;
        }
}

void bsv_schur_measure(const bsv_schur *schur) {
    const int n = (int)schur->n;
    const size_t bytes = (size_t)(schur->n * n) * sizeof(scalar);
    for (int is_left = 0; is_left < 2; is_left++) {
        scalar *vectors = memcpy(is_left ? schur->left : schur->right, schur->z, bytes);
        if (LAPACK(gebak)(LAPACK_COL_MAJOR, schur->balancing, is_left ? 'L' : 'R', n, schur->first,
                          schur->last, schur->scales, n, vectors, n) != 0)
            vectors[0] = NAN; /* which fails the item */
    }
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, schur->a, schur->right, 0, schur->spare[0]);
    const bool is_spread = bsv_schur_has_spread_scales(schur);
    if (is_spread) /* Lᴴ R is then too far from I to be left out of Lᴴ (A R − R T). */
        wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, schur->right, schur->t, 1,
                      schur->spare[0]);
    wide_multiply(CblasConjTrans, CblasNoTrans, n, n, n, schur->left, schur->spare[0], !is_spread,
                  memcpy(schur->error, schur->t, bytes));
    bsv_schur_bound_rounding(schur, CblasTrans, schur->left, schur->a, CblasNoTrans, schur->right);
    /* Without the scaling, small entries are no more accurate than large ones. */
    const double least =
        schur->balancing == 'B' ? 0 : DBL_EPSILON * largest_of(schur->t, schur->n * n);
    for (int64_t at = 0; at < schur->n * n; at++) {
        schur->rounding[at] += least;
        schur->error[at] += schur->rounding[at] * bsv_random_uniform(0, (uint64_t)at);
    }
    add_second_order(schur);
}

double bsv_schur_noise(const bsv_schur *schur, const bsv_function_item *item, int64_t i,
                       int64_t j) {
    const int64_t n = schur->n;
    double *left = schur->real_work,
           noise = 2 * magnitude(schur->error[i + j * n]) + schur->rounding[i + j * n];
    for (int64_t p = 0; p < n; p++)
        left[p] = magnitude(schur->left[p + i * n]);
    for (int64_t q = 0; q < n; q++)
        noise += cblas_ddot((int)n, left, 1, item->uncertainty + q * n, 1) *
                 magnitude(schur->right[q + j * n]);
    return noise;
}

/* Returns Σ (|leftᵢ| errorᵢⱼ |rightⱼ|)², which is the variance of leftᴴ Δ right for independent
 * errors. */
static double variance_of(const bsv_schur *schur, const scalar *left, const double *errors,
                          const scalar *right) {
    const int64_t n = schur->n;
    double squares = 0, *sizes = schur->real_work;
    for (int64_t p = 0; p < n; p++)
        sizes[p] = magnitude(left[p]);
    for (int64_t q = 0; q < n; q++) {
        const double size = magnitude(right[q]);
        for (int64_t p = 0; p < n; p++) {
            const double term = sizes[p] * errors[p + q * n] * size;
            squares += term * term;
        }
    }
    return squares;
}

/* Whether errors Δ in T may make T − z I singular. With x = (T − z I)⁻¹ b of norm 1, for a random
 * b, and y = (T − z I)⁻ᴴ x, they do if yᴴ Δ x reaches 1. They are `factor` times those of the
 * computation, and of A's `uncertainty` unless that is NULL. */
static bool may_have_value(const bsv_schur *schur, scalar z, const double *uncertainty,
                           double factor) {
    const int64_t n = schur->n;
    scalar *shifted_t = memcpy(schur->spare[0], schur->t, (size_t)(n * n) * sizeof(scalar));
    scalar *x = schur->work + n, *y = x + n, *right = y + n, *left = right + n;
    const double scale = largest_of(schur->t, n * n);
    for (int64_t i = 0; i < n; i++) {
        if ((shifted_t[i + i * n] -= z) == 0)
            return true;
        x[i] = scale * bsv_random_uniform(1, (uint64_t)i);
    }
    divide_by_triangle(CblasUpper, false, (int)n, shifted_t, 1, x);
    const double length = frobenius_norm(n, x);
    for (int64_t i = 0; i < n; i++)
        y[i] = x[i] /= length;
    divide_by_triangle(CblasUpper, true, (int)n, shifted_t, 1, y);
    wide_multiply(CblasNoTrans, CblasNoTrans, n, 1, n, schur->error, x, 0, right);
    scalar measured = 0;
    for (int64_t i = 0; i < n; i++)
        measured += conj(y[i]) * right[i];
    wide_multiply(CblasNoTrans, CblasNoTrans, n, 1, n, schur->right, x, 0, right);
    wide_multiply(CblasNoTrans, CblasNoTrans, n, 1, n, schur->left, y, 0, left);
    const double squares = abs2(measured) + variance_of(schur, y, schur->rounding, x) +
                           (uncertainty ? variance_of(schur, left, uncertainty, right) : 0);
    return !(factor * sqrt(squares) < 1);
}

/* No matrix is likely to have another eigenvalue at just this share of the way. */
#define ON_THE_WAY M_LOG10E

bool bsv_schur_may_be_zero(const bsv_schur *schur, const bsv_function_item *item, int64_t i,
                           double factor) {
    const scalar value = i < 0 ? 0 : schur->t[i + i * schur->n];
    /* An exact eigenvalue that is smaller still would hide this one from the test below. */
    for (int64_t k = i < 0 ? 0 : i; k < (i < 0 ? schur->n : i + 1); k++) {
        const int64_t at = k + k * schur->n;
        if (magnitude(schur->t[at]) <= factor * (magnitude(schur->error[at]) + schur->rounding[at]))
            return true;
    }
    return may_have_value(schur, ON_THE_WAY * value, item->uncertainty, factor) &&
           (value == 0 || may_have_value(schur, 0, item->uncertainty, factor));
}

/* Whether the rounding of this computation may have moved a value off the negative axis. The
 * permutation alone finds the eigenvalues of a triangular matrix, so they are exact. */
static bool may_be_negative(const bsv_schur *schur, scalar value) {
    enum { FACTOR = 8 };
    const double re = creal(value), im = cimag(value);
    return fabs(im) < -re && schur->first < schur->last &&
           may_have_value(schur, re, NULL, FACTOR) &&
           may_have_value(schur, scalar_from(re, ON_THE_WAY * im), NULL, FACTOR);
}

bool bsv_schur_is_beyond_rounding(const bsv_schur *schur, int64_t i) {
    const int64_t at = i + i * schur->n;
    return magnitude(schur->error[at]) > 0x1p10 * schur->rounding[at];
}

static bool has_imaginary_parts(const bsv_schur *schur) {
    for (int64_t at = 0; at < schur->n * schur->n; at++)
        if (cimag(schur->a[at]) != 0)
            return true;
    return false;
}

bool bsv_schur_find_cut(const bsv_schur *schur, int64_t count) {
    const int64_t n = schur->n;
    bool has_any = false, *has_unknown_side = (bool *)schur->spare[1];
    for (int64_t i = 0; i < n; i++) {
        const scalar value = schur->t[i + i * n];
        const double re = creal(value), im = cimag(value);
        const bool is_candidate = i < count && re < 0;
        const bool is_inexact =
            is_candidate &&
            (fabs(im) > BSV_MOST_FUNCTION_ERROR * -re ||
             (bsv_schur_is_beyond_rounding(schur, i) && has_imaginary_parts(schur)));
        const bool is_negative =
            is_candidate && (im == 0 || ((im < 0 || is_inexact) && may_be_negative(schur, value)));
        has_any |= schur->is_on_cut[i] = is_negative;
        has_unknown_side[i] = is_negative && is_inexact;
    }
    /* An error of 2π λ changes log λ, and about √λ, as a crossing of the axis does. */
    for (int64_t i = 0; i < n; i++)
        if (has_unknown_side[i])
            schur->error[i + i * n] += 2 * M_PI * schur->t[i + i * n];
    return has_any;
}

/* Returns about the largest eigenvalue of M = T⁻¹ E, as √|tr M²|. That is the factor by which the
 * error E moves an eigenvalue of T, in all orders. No value counts as less than its own error. */
static double relative_movement(const bsv_schur *schur) {
    const int64_t n = schur->n;
    const size_t bytes = (size_t)(n * n) * sizeof(scalar);
    scalar *t = memcpy(schur->spare[0], schur->t, bytes),
           *m = memcpy(schur->spare[1], schur->error, bytes), trace = 0;
    for (int64_t at = 0; at < n * n; at += n + 1)
        if (magnitude(t[at]) <= magnitude(m[at]))
            t[at] = m[at] == 0 ? largest_of(schur->t, n * n) : m[at];
    divide_by_triangle(CblasUpper, false, (int)n, t, (int)n, m);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            trace += m[i + j * n] * m[j + i * n];
    return sqrt(magnitude(trace));
}

#define MOST_MOVEMENT 0.125
#define MOST_MOVEMENT_OF_ZERO 64.0

static bool has_spread_values(const bsv_schur *schur) {
    double least = INFINITY, most = 0;
    for (int64_t at = 0; at < schur->n * schur->n; at += schur->n + 1) {
        least = fmin(least, largest_part(schur->t[at]));
        most = fmax(most, largest_part(schur->t[at]));
    }
    return most > 0x1p20 * least;
}

static bool is_smallest_value(const bsv_schur *schur, int64_t i) {
    const int64_t step = schur->n + 1;
    for (int64_t j = 0; j < schur->n; j++)
        if (j != i && magnitude(schur->t[j * step]) <= magnitude(schur->t[i * step]))
            return false;
    return true;
}

/* The entry of √T between two small eigenvalues is t / (√λ + √μ). It has no bound if either is
 * lost, that is, if the computation leaves no digit of a value that A determines. */
bool bsv_schur_has_lost_values(const bsv_schur *schur, const bsv_function_item *item) {
    enum { FACTOR_UNSCALED = 8, FACTOR = 3 };
    if (schur->balancing != 'B')
        return bsv_schur_may_be_zero(schur, item, -1, FACTOR_UNSCALED);
    if (!bsv_schur_has_spread_scales(schur))
        return has_spread_values(schur) && relative_movement(schur) > MOST_MOVEMENT &&
               !bsv_schur_may_be_zero(schur, item, -1, FACTOR);
    int64_t zeros = 0;
    bool is_any_lost = false, is_zero_the_smallest = true;
    for (int64_t i = 0; i < schur->n; i++)
        if (bsv_schur_may_be_zero(schur, item, i, FACTOR)) {
            zeros++;
            is_any_lost |= bsv_schur_is_beyond_rounding(schur, i);
            is_zero_the_smallest &= is_smallest_value(schur, i);
        }
    /* A value that is 0 moves by about its computed size. Scales that are 1/eps apart can magnify
     * the effect of even that beyond the estimate. */
    const double most_movement = zeros > 0 && spread_of_scales(schur) < 1 / DBL_EPSILON
                                     ? MOST_MOVEMENT_OF_ZERO
                                     : MOST_MOVEMENT;
    return (is_any_lost && !is_zero_the_smallest) || !(relative_movement(schur) <= most_movement);
}
