/* The thin A = Q R by Householder's reflections H = I − τ v vᴴ, without pivoting (Golub and Van
 * Loan, Matrix Computations, 4th ed., 2013, section 5.2). It is LAPACK's, unless the matrix
 * is small (linalg/small/small.h). */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/scalar.h"

/* The arrays for an m×n matrix, with k = min(m, n). They are packed and column-major. */
typedef struct {
    int64_t m, n, k;
    scalar *matrix; /* the caller fills it, with entries below 2 or so; it is overwritten */
    scalar *q, *r;  /* m×k and k×n; the diagonal of R is real and not negative */
    scalar *factors, *work;
    void *small; /* the work of a small matrix, or NULL */
} bsv_thin_qr;

bsv_thin_qr TYPED(bsv_thin_qr_lay_out)(int64_t m, int64_t n, bsv_arena *arena);

/* Sets Q and R, and returns whether LAPACK has accepted its arguments. */
bool TYPED(bsv_thin_qr_factor)(const bsv_thin_qr *qr);
