/* Arithmetic on one number of each of several matrices. It is compiled for each type and each
 * instruction set. No lane affects another, and nothing is fused, so an item's bits depend neither
 * on its neighbours nor on the processor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scalar.h"

#if BSV_VECTOR_BYTES == 64
#define FOR_THIS_SET(name) TYPED(name##_avx512)
#elif BSV_VECTOR_BYTES == 32
#define FOR_THIS_SET(name) TYPED(name##_avx2)
#else
#define FOR_THIS_SET(name) TYPED(name##_portable)
#endif

#if BSV_DOUBLE
#define LANE_SQRT sqrt
#else
#define LANE_SQRT sqrtf
#endif

typedef real reals __attribute__((vector_size(BSV_VECTOR_BYTES)));
typedef real_bits mask __attribute__((vector_size(BSV_VECTOR_BYTES))); /* all ones where true */
enum { LANES = BSV_VECTOR_BYTES / sizeof(real) };

/* A sum of squares below this may have lost digits to underflow. */
#define TINY_SQUARE (REAL_MIN / REAL_EPSILON / REAL_EPSILON)

static inline reals each(real x) {
    return x - (reals){0};
}

static inline reals pick(mask where, reals yes, reals no) {
    return (reals)(((mask)yes & where) | ((mask)no & ~where));
}

static inline bool any(mask where) {
    real_bits found = 0;
    for (int lane = 0; lane < LANES; lane++)
        found |= where[lane];
    return found != 0;
}

static inline reals root(reals x) {
    reals roots = x;
    for (int lane = 0; lane < LANES; lane++)
        roots[lane] = LANE_SQRT(x[lane]);
    return roots;
}

static inline reals absolute(reals x) {
    return (reals)((mask)x & ~(mask)each(-(real)0));
}

/* Without their signs, the bits order NaN above infinity, so it is the largest of all. */
static inline reals larger(reals a, reals b) {
    const reals x = absolute(a), y = absolute(b);
    return pick((mask)x > (mask)y, x, y);
}

static inline reals smaller(reals a, reals b) {
    const reals x = absolute(a), y = absolute(b);
    return pick((mask)x < (mask)y, x, y);
}

/* The power of two that takes a normal number into [1, 2). */
static inline reals unit_scales(reals largest) {
    return 1 / (reals)((mask)largest & (mask)each(INFINITY));
}

static inline mask is_within(reals size, real limit) {
    return (size <= limit) & (size >= 1 / limit);
}

static inline reals share_of(reals error, reals norm) {
    return pick(error == 0, each(0), error / norm);
}

#if BSV_COMPLEX
typedef struct {
    reals re, im;
} scalars;
#define SCALARS(re, im) ((scalars){re, im})
#define IF_IMAGINARY(...) __VA_ARGS__
#else
typedef struct {
    reals re;
} scalars;
#define SCALARS(re, im) ((scalars){re})
#define IF_IMAGINARY(...)
#endif

static inline scalars from_reals(reals x) {
    return SCALARS(x, each(0));
}

static inline scalars plus(scalars a, scalars b) {
    return SCALARS(a.re + b.re, a.im + b.im);
}

static inline scalars minus(scalars a, scalars b) {
    return SCALARS(a.re - b.re, a.im - b.im);
}

static inline scalars times(scalars a, scalars b) {
    return SCALARS(a.re * b.re IF_IMAGINARY(-a.im * b.im), a.re * b.im + a.im * b.re);
}

static inline scalars stretched(scalars a, reals factor) {
    return SCALARS(a.re * factor, a.im * factor);
}

static inline scalars mirrored(scalars a) {
    return SCALARS(a.re, -a.im);
}

static inline scalars pick_scalars(mask where, scalars yes, scalars no) {
    return SCALARS(pick(where, yes.re, no.re), pick(where, yes.im, no.im));
}

static inline reals squares(scalars a) {
    return a.re * a.re IF_IMAGINARY(+a.im * a.im);
}

static inline reals largest_parts(scalars a) {
#if BSV_COMPLEX
    return larger(a.re, a.im);
#else
    return absolute(a.re);
#endif
}

static inline reals magnitudes(scalars a) {
    return BSV_COMPLEX ? root(squares(a)) : absolute(a.re);
}

static inline scalars reciprocals(scalars a) {
    return BSV_COMPLEX ? stretched(mirrored(a), 1 / squares(a)) : from_reals(1 / a.re);
}

static inline scalar lane_of(const scalars *a, int lane) {
    return scalar_from(a->re[lane], 0 IF_IMAGINARY(+a->im[lane]));
}
