/* The scalar type of a file that is written once and compiled four times, with BSV_COMPLEX and
 * BSV_DOUBLE each 0 or 1.
 *
 * `scalar` is the type of a matrix entry, `real` is the type of its real part, and `real_bits` is
 * an integer of the same size as a `real`. */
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
#define REAL_MAX DBL_MAX
#define REAL_MAX_EXPONENT DBL_MAX_EXP
#else
typedef float real;
typedef int32_t real_bits;
#define REAL_EPSILON FLT_EPSILON
#define REAL_MIN FLT_MIN
#define REAL_MAX FLT_MAX
#define REAL_MAX_EXPONENT FLT_MAX_EXP
#endif

/* TYPED(name) is the name of this type's copy of an external symbol. The suffixes are LAPACK's
 * letters for the types. */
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

/* `wide` is the scalar type in double precision. The functions after it have a complex and a real
 * version, so that their callers need not tell the two apart. */
#if BSV_COMPLEX
typedef double complex wide;

/* Returns the complex conjugate of x. */
static inline wide wide_conjugate(wide x) {
    return conj(x);
}

/* Returns |x|. It uses the sum of squares unless that overflows or underflows, because this is
 * several times faster than hypot. */
static inline double magnitude(wide x) {
    const double square = creal(x) * creal(x) + cimag(x) * cimag(x);
    return square > DBL_MIN && square < DBL_MAX ? sqrt(square) : cabs(x);
}

/* A complex number, seen as its real and imaginary parts. */
typedef union {
    scalar value;
    real parts[2];
} scalar_parts;

/* Returns re + i·im. The real version ignores `im`. */
static inline scalar scalar_from(real re, real im) {
    return (scalar_parts){.parts = {re, im}}.value;
}

/* Returns the real part of x. */
static inline real real_part(scalar x) {
    return (scalar_parts){x}.parts[0];
}

/* Returns the imaginary part of x, which is 0 in the real version. */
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

/* Returns the complex conjugate of x. */
static inline scalar conjugate(scalar x) {
    return scalar_from(real_part(x), -imag_part(x));
}

/* Returns |x|², in double precision so that long sums of such squares stay accurate. */
static inline double abs2(scalar x) {
    const double re = real_part(x), im = imag_part(x);
    return re * re + im * im;
}

/* Returns whether neither part of x is NaN or infinite. */
static inline int is_finite(scalar x) {
    return isfinite(real_part(x)) && isfinite(imag_part(x));
}

/* Returns max(|re|, |im|), a measure of the size of x that cannot overflow. */
static inline double largest_part(scalar x) {
    const double re = fabs((double)real_part(x)), im = fabs((double)imag_part(x));
    return re > im ? re : im;
}

/* Returns the power of two that scales `largest` into [1, 2), or as near to that as a normal number
 * of the type `real` can. */
static inline real unit_scale(double largest) {
    enum {
        BIAS = DBL_MAX_EXP - 1,
        FRACTION_BITS = DBL_MANT_DIG - 1,
        LIMIT = REAL_MAX_EXPONENT - 2
    };
    /* Working on the bits avoids ilogb and ldexp, which cost a small item a tenth of its time. */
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

/* Returns the larger of two numbers that are not NaN. Unlike fmax, it is one instruction. */
static inline double max_of(double a, double b) {
    return a > b ? a : b;
}

/* Returns the larger of two errors. NaN counts as larger than any number. */
static inline double worse(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

/* Returns error / norm, but 0 if the error is 0. A problem that is all zeros is solved exactly, and
 * 0/0 must not turn that into a failure. */
static inline double relative(double error, double norm) {
    return error == 0 ? 0 : error / norm;
}

/* Returns the relative error, at most 1, that underflow causes in a right-hand side whose size is
 * `given` before scaling and `scaled` after it. The residual cannot show this error, because it is
 * computed from the scaled right-hand side. */
static inline double underflow_error(double given, double scaled) {
    return given == 0 ? 0 : REAL_EPSILON * fmin(REAL_MIN / scaled, 1 / REAL_EPSILON);
}
