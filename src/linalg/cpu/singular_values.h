/* The thin singular value decomposition A = U S Vᴴ of one packed column-major matrix, by LAPACK's
 * ?gesdd (divide and conquer) or ?gesvd (QR iteration). It serves svd and least squares. Arrays are
 * passed as void pointers, so that code compiled for one type can call the version for another. */
#pragma once

#include "base/arena.h"
#include "cpu/implementation.h"

/* The arrays for the SVD of an m×n matrix. */
typedef struct {
    int m, n, least;       /* least = min(m, n) */
    bool vectors;          /* whether U and Vᴴ are computed */
    bool by_qr_iteration;  /* slower than divide and conquer, but more accurate for small values */
    void *matrix;          /* the caller fills it, and `decompose` overwrites it */
    void *values, *u, *vh; /* S, descending; U, m×least; and Vᴴ, least×n */
    void *work, *real_work, *integer_work;
    int work_length;
} bsv_svd_workspace;

/* The functions for one type. */
typedef struct {
    /* Lays out the workspace in `arena`. QR iteration is also chosen if the workspace of divide and
     * conquer would be too long for LAPACK's 32-bit counts. */
    bsv_svd_workspace (*lay_out)(int64_t m, int64_t n, bool vectors, bool by_qr_iteration,
                                 bsv_arena *arena);
    /* Computes the SVD of `svd->matrix`. Returns false if it did not converge. */
    bool (*decompose)(const bsv_svd_workspace *svd);
    /* Returns how many singular values are above `rcond` times the largest. */
    int (*rank)(const bsv_svd_workspace *svd, double rcond);
    /* Sets x = V S⁻¹ Uᴴ b, using only the first `rank` singular values. `b` and `x` have
     * `rhs_count` columns, and may be the same array. `scratch` has room for rank·rhs_count
     * numbers. */
    void (*apply_inverse)(const bsv_svd_workspace *svd, int rank, int rhs_count, const void *b,
                          void *x, void *scratch);
} bsv_svd_steps;

extern const bsv_svd_steps BSV_EACH_TYPE(bsv_svd_steps);
