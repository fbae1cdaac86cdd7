/* Arithmetic written once and compiled four times, with BSV_COMPLEX and BSV_DOUBLE each 0 or 1. */
#pragma once

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdint.h>

#if BSV_DOUBLE
typedef double real;
typedef int64_t real_bits;
#define REAL_EPSILON DBL_EPSILON
#define REAL_MIN DBL_MIN
#define REAL_MAX_EXPONENT DBL_MAX_EXP
#else
typedef float real;
typedef int32_t real_bits;
#define REAL_EPSILON FLT_EPSILON
#define REAL_MIN FLT_MIN
#define REAL_MAX_EXPONENT FLT_MAX_EXP
#endif

/* TYPED(name) is the name of this type's copy of an external symbol. */
#if BSV_COMPLEX && BSV_DOUBLE
typedef double complex scalar;
#define TYPED(name) name##_z
#elif BSV_COMPLEX
typedef float complex scalar;
#define TYPED(name) name##_c
#elif BSV_DOUBLE
typedef double scalar;
#define TYPED(name) name##_d
#else
typedef float scalar;
#define TYPED(name) name##_s
#endif

/* `wide` is the scalar in double precision. */
#if BSV_COMPLEX
typedef double complex wide;

static inline wide wide_conjugate(wide x) {
    return conj(x);
}

/* Squares, where they are safe, are several times faster than hypot. */
static inline double magnitude(wide x) {
    const double square = creal(x) * creal(x) + cimag(x) * cimag(x);
    return square > DBL_MIN && square < DBL_MAX ? sqrt(square) : cabs(x);
}

typedef union {
    scalar value;
    real parts[2];
} scalar_parts;

static inline scalar scalar_from(real re, real im) {
    return (scalar_parts){.parts = {re, im}}.value;
}

static inline real real_part(scalar x) {
    return (scalar_parts){x}.parts[0];
}

static inline real imag_part(scalar x) {
    return (scalar_parts){x}.parts[1];
}
#else
typedef double wide;

static inline wide wide_conjugate(wide x) {
    return x;
}

static inline double magnitude(wide x) {
    return fabs(x);
}

static inline scalar scalar_from(real re, real im) {
    (void)im;
    return re;
}

static inline real real_part(scalar x) {
    return x;
}

static inline real imag_part(scalar x) {
    (void)x;
    return 0;
}
#endif

static inline scalar conjugate(scalar x) {
    return scalar_from(real_part(x), -imag_part(x));
}

/* |x|², in double precision so that long sums of them stay accurate. */
static inline double abs2(scalar x) {
    const double re = real_part(x), im = imag_part(x);
    return re * re + im * im;
}

static inline int is_finite(scalar x) {
    return isfinite(real_part(x)) && isfinite(imag_part(x));
}

/* max(|re|, |im|), which cannot overflow. */
static inline double largest_part(scalar x) {
    const double re = fabs((double)real_part(x)), im = fabs((double)imag_part(x));
    return re > im ? re : im;
}

/* The power of two that takes `largest` into [1, 2), or as near as normal numbers allow. */
static inline real unit_scale(double largest) {
    enum {
        BIAS = DBL_MAX_EXP - 1,
        FRACTION_BITS = DBL_MANT_DIG - 1,
        LIMIT = REAL_MAX_EXPONENT - 2
    };
    /* ilogb and ldexp would cost a small item a tenth of its time. */
    union {
        double value;
        int64_t bits;
    } number = {largest > 0 ? largest : 0};
    int64_t exponent = (number.bits >> FRACTION_BITS) - BIAS;
    exponent = exponent > LIMIT ? LIMIT : exponent;
    exponent = exponent < -LIMIT ? -LIMIT : exponent;
    number.bits = (BIAS - exponent) << FRACTION_BITS;
    return (real)number.value;
}

/* The larger of two errors, where NaN is the largest of all. */
static inline double worse(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

/* A zero problem is solved exactly, and 0/0 must not call that a failure. */
static inline double relative(double error, double norm) {
    return error == 0 ? 0 : error / norm;
}

/* The relative error of a right-hand side of size `given` once it is scaled down to `scaled`. A
 * residual cannot show it, as it starts from the scaled one. */
static inline double underflow_error(double given, double scaled) {
    return given == 0 ? 0 : REAL_EPSILON * fmin(REAL_MIN / scaled, 1 / REAL_EPSILON);
}
