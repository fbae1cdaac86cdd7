/* A v = λ B v as a standard problem. With D the scale that equilibrates B and D B D = L Lᴴ, it is
 * C y = λ y for C = L⁻¹ D A D L⁻ᴴ, and v = D L⁻ᴴ y. All matrices are packed and column-major. */
#pragma once

#include "cpu/typed/entries.h"

typedef struct {
    int64_t n;
    real *balance;  /* D */
    scalar *a, *b;  /* D A D times a power of two, and D B D */
    scalar *factor; /* L */
    scalar *products;
    double b_rcond; /* an estimate, for D B D */
    double a_scale; /* that power of two; it and the next can each be near the type's limits */
    real c_scale;   /* what C was then multiplied by */
} bsv_pencil;

bsv_pencil TYPED(bsv_pencil_lay_out)(int64_t n, bsv_arena *arena);

/* From the whole A and B in `a` and `b`, it leaves C times a_scale and c_scale in `reduced`. */
bsv_status TYPED(bsv_pencil_reduce)(bsv_pencil *pencil, scalar *reduced);

/* From `count` vectors y to v, in place. */
void TYPED(bsv_pencil_restore)(const bsv_pencil *pencil, int64_t count, scalar *vectors);

/* For `count` of the v, which it uses up, and their values in `reduced`. docs/operations.md gives
 * the formula. */
double TYPED(bsv_pencil_residual)(const bsv_pencil *pencil, int64_t count, const real *spectrum,
                                  scalar *vectors);
