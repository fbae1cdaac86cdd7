/* The complex Schur form of a general matrix, after balancing:
 *
 *     A = R T Lᴴ,   R = D Z,   L = D⁻¹ Z,
 *
 * where T is upper triangular, Z is unitary, and the balancing D permutes and scales. A real matrix
 * is reduced in real arithmetic, so that its real eigenvalues are exactly real. Then f(A) is
 * R f(T) Lᴴ. The reduction is that of linalg/small/small.h or, where that does not serve, LAPACK's
 * ?gees. All matrices here are n×n, packed and column-major. */
#pragma once

#include <complex.h>
#include <stdbool.h>

#include "base/arena.h"

/* Columns of `work` that let LAPACK use its blocked reductions. */
enum { BSV_SCHUR_PANEL = 66 };

typedef struct {
    int64_t n;
    bool is_real;
    double complex *a; /* the caller fills it */
    double complex *t, *z, *right, *left;
    double complex *error; /* Lᴴ (A R − R T), plus random numbers of the size of `rounding` */
    double *rounding;      /* eps |L|ᵀ |A| |R|, which computing that difference may hide */
    double complex *spare[2];
    bool *is_on_cut; /* for each eigenvalue, after bsv_schur_find_cut */
    char balancing;  /* as ?gebal takes it */
    int first, last;
    double *scales, *real_work;
    double complex *work;
    void *small; /* the work of a small matrix (linalg/small/small.h), or NULL */
} bsv_schur;

bsv_schur bsv_schur_lay_out(int64_t n, bsv_arena *arena);

/* Copies A to `to` for a reduction to overwrite, and returns that. The copy is real if A is. */
void *bsv_schur_copy_matrix(const bsv_schur *schur, void *to);

/* Finds T and Z. `balancing` is 'B' to permute and scale, 'P' to permute, or 'N'. Returns whether
 * the iteration converged. */
bool bsv_schur_factor(bsv_schur *schur, char balancing);

/* Returns eigenvalue k of the real Schur form `t`. A block [a b; c a] has a + i √(−b c) first. */
double complex bsv_real_schur_value(int64_t n, const double *t, int64_t k);

/* Returns the bytes that bsv_schur_lay_out takes. */
int64_t bsv_schur_bytes(int64_t n);
