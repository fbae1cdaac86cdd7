/* Reduces the generalized problem A v = λ B v, whose pair (A, B) is called a pencil, to a standard
 * one. With D the diagonal scale that takes B's diagonal near 1,
 *
 *     D B D = L Lᴴ,   C = L⁻¹ D A D L⁻ᴴ,   C y = λ y,   v = D L⁻ᴴ y.
 *
 * Source: Martin and Wilkinson, "Reduction of the symmetric eigenproblem Ax = λBx and related
 * problems to standard form", Numer. Math. 11, 1968.
 *
 * All matrices are packed and column-major. */
#pragma once

#include "cpu/typed/entries.h"

/* One pencil. The comments give the contents after bsv_pencil_reduce. */
typedef struct {
    int64_t n;
    real *balance;    /* D */
    scalar *a, *b;    /* D A D times a_scale, and D B D */
    scalar *factor;   /* L */
    scalar *products; /* workspace for n² scalars */
    double b_rcond;   /* the estimated reciprocal condition number of D B D */
    /* Two powers of two. They are kept apart, as each can be near the limits of the type. */
    double a_scale; /* takes the largest entry of D A D near 1 */
    real c_scale;   /* takes the largest entry of a_scale·C near 1 */
} bsv_pencil;

/* Returns a pencil of n × n matrices, whose arrays are taken from `arena`. */
bsv_pencil TYPED(bsv_pencil_lay_out)(int64_t n, bsv_arena *arena);

/* Writes a_scale·c_scale·C to `reduced`. The caller first puts both triangles of A and B in
 * `pencil->a` and `pencil->b`, which are scaled in place. Returns BSV_OK, BSV_NOT_POSITIVE_DEFINITE
 * if B has no usable Cholesky factor, or BSV_NONFINITE if the eigenvalues are outside the range of
 * the type. */
bsv_status TYPED(bsv_pencil_reduce)(bsv_pencil *pencil, scalar *reduced);

/* Turns `count` eigenvectors y of C into eigenvectors v = D L⁻ᴴ y of the pencil, in place. */
void TYPED(bsv_pencil_restore)(const bsv_pencil *pencil, int64_t count, scalar *vectors);

/* Returns the residual of `count` eigenpairs; docs/operations.md gives the formula. `spectrum`
 * holds their eigenvalues times a_scale·c_scale, and `vectors` holds the v. It overwrites `vectors`
 * and the factor L. */
double TYPED(bsv_pencil_residual)(const bsv_pencil *pencil, int64_t count, const real *spectrum,
                                  scalar *vectors);
