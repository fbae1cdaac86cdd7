/* The factors of S = A − σ B for a *shift* σ. They serve two purposes. The operator S⁻¹ B has the
 * eigenvalues θ = 1 / (λ − σ), so that the λ near σ become the largest. And by Sylvester's law of
 * inertia, the negative pivots of S = L D Lᴴ count the λ below σ. */
#pragma once

#include "ops/eigh/sparse/matrices.h"
#include "sparse/lu.h"

/* The most vectors to which the operator is applied at once. */
enum { BSV_LANCZOS_BLOCK = 2 };

typedef struct {
    const bsv_sparse_pencil *pencil;
    bsv_lu *lu;
    double shift;
    int32_t negative_pivots; /* or BSV_NO_COUNT */
    double *scale;           /* the diagonal of a matrix C that equilibrates S */
    scalar *values;          /* C S C, by columns */
    scalar *given, *rest;    /* scratch for a block of vectors each */
} bsv_shifted;

/* Lays out the arrays in `arena`. The caller sets `pencil` and `lu`. */
bsv_shifted TYPED(bsv_shifted_lay_out)(const bsv_pattern *pattern, bsv_arena *arena);

/* Factors S for `shift`, with a threshold `pivoting` of sparse/pivoting.h. */
bsv_code TYPED(bsv_shifted_factor)(bsv_shifted *self, double shift, double pivoting,
                                   bsv_error *error);

/* y ← S⁻¹ B x for `count` vectors, where y may be x. With `is_final`, it takes more care. */
void TYPED(bsv_shifted_apply)(const bsv_shifted *self, int count, const scalar *x, bool is_final,
                              scalar *y);

/* Sets `*count` to the number of negative eigenvalues of S for `shift`, or to BSV_NO_COUNT if
 * rounding may have changed it. */
bsv_code TYPED(bsv_shifted_count)(bsv_shifted *self, double shift, int32_t *count,
                                  bsv_error *error);

/* Sets `*is_so` to whether B, without its rows of zeros, is positive definite and has an rcond
 * above the limit. This overwrites the factors. */
bsv_code TYPED(bsv_has_definite_b)(bsv_shifted *self, bool *is_so, bsv_error *error);
