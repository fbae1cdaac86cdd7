/* Arithmetic on SIMD vectors whose lanes each hold a number from a different matrix. This file is
 * compiled for each type and each instruction set. No lane affects another, and no multiplication
 * is fused with an addition, so the bits of an item's results depend neither on its neighbours nor
 * on the processor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/scalar.h"

/* FOR_THIS_SET(name) is the name of an external symbol's copy for this instruction set and type. */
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

/* A real number in each lane. */
typedef real reals __attribute__((vector_size(BSV_VECTOR_BYTES)));

/* A truth value in each lane: all bits are set for true, and none for false. */
typedef real_bits mask __attribute__((vector_size(BSV_VECTOR_BYTES)));
enum { LANES = BSV_VECTOR_BYTES / sizeof(real) };

/* A sum of squares below this may have lost digits to underflow. */
#define TINY_SQUARE (REAL_MIN / REAL_EPSILON / REAL_EPSILON)

/* Returns x in every lane. */
static inline reals each(real x) {
    return x - (reals){0};
}

/* Returns `yes` in the lanes where the mask is true, and `no` in the others. */
static inline reals pick(mask where, reals yes, reals no) {
    return (reals)(((mask)yes & where) | ((mask)no & ~where));
}

/* Returns whether the mask is true in any lane. */
static inline bool any(mask where) {
    real_bits found = 0;
    for (int lane = 0; lane < LANES; lane++)
        found |= where[lane];
    return found != 0;
}

/* Returns √x. */
static inline reals root(reals x) {
    reals roots = x;
    for (int lane = 0; lane < LANES; lane++)
        roots[lane] = LANE_SQRT(x[lane]);
    return roots;
}

/* Returns |x|. */
static inline reals absolute(reals x) {
    return (reals)((mask)x & ~(mask)each(-(real)0));
}

/* Returns max(|a|, |b|). It compares the bits as integers, which puts NaN above infinity, so a NaN
 * is never lost. */
static inline reals larger(reals a, reals b) {
    const reals x = absolute(a), y = absolute(b);
    return pick((mask)x > (mask)y, x, y);
}

/* Returns min(|a|, |b|), where NaN counts as the largest of all. */
static inline reals smaller(reals a, reals b) {
    const reals x = absolute(a), y = absolute(b);
    return pick((mask)x < (mask)y, x, y);
}

/* Returns the power of two that scales `largest`, a normal number, into [1, 2). */
static inline reals unit_scales(reals largest) {
    return 1 / (reals)((mask)largest & (mask)each(INFINITY));
}

/* Returns where 1 / limit ≤ size ≤ limit. */
static inline mask is_within(reals size, real limit) {
    return (size <= limit) & (size >= 1 / limit);
}

/* Returns error / norm, but 0 where the error is 0, even if the norm is 0 too. */
static inline reals share_of(reals error, reals norm) {
    return pick(error == 0, each(0), error / norm);
}

/* `scalars` has a matrix entry in each lane, with the real and imaginary parts in separate vectors.
 * For a real type, SCALARS drops its `im`, and IF_IMAGINARY drops its arguments. */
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

/* Returns x + 0i. */
static inline scalars from_reals(reals x) {
    return SCALARS(x, each(0));
}

/* Returns a + b. */
static inline scalars plus(scalars a, scalars b) {
    return SCALARS(a.re + b.re, a.im + b.im);
}

/* Returns a − b. */
static inline scalars minus(scalars a, scalars b) {
    return SCALARS(a.re - b.re, a.im - b.im);
}

/* Returns a·b. */
static inline scalars times(scalars a, scalars b) {
    return SCALARS(a.re * b.re IF_IMAGINARY(-a.im * b.im), a.re * b.im + a.im * b.re);
}

/* Returns a times a real factor. */
static inline scalars stretched(scalars a, reals factor) {
    return SCALARS(a.re * factor, a.im * factor);
}

/* Returns the complex conjugate of a. */
static inline scalars mirrored(scalars a) {
    return SCALARS(a.re, -a.im);
}

/* Returns `yes` in the lanes where the mask is true, and `no` in the others. */
static inline scalars pick_scalars(mask where, scalars yes, scalars no) {
    return SCALARS(pick(where, yes.re, no.re), pick(where, yes.im, no.im));
}

/* Returns |a|². */
static inline reals squares(scalars a) {
    return a.re * a.re IF_IMAGINARY(+a.im * a.im);
}

/* Returns max(|re|, |im|). */
static inline reals largest_parts(scalars a) {
#if BSV_COMPLEX
    return larger(a.re, a.im);
#else
    return absolute(a.re);
#endif
}

/* Returns |a|. For a complex type, |a|² must neither overflow nor underflow. */
static inline reals magnitudes(scalars a) {
    return BSV_COMPLEX ? root(squares(a)) : absolute(a.re);
}

/* Returns 1 / a. For a complex type, |a|² must neither overflow nor underflow. */
static inline scalars reciprocals(scalars a) {
    return BSV_COMPLEX ? stretched(mirrored(a), 1 / squares(a)) : from_reals(1 / a.re);
}

/* Returns the number in one lane of `a`. */
static inline scalar lane_of(const scalars *a, int lane) {
    return scalar_from(a->re[lane], 0 IF_IMAGINARY(+a->im[lane]));
}
