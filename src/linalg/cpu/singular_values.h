/* The thin SVD of one packed column-major matrix, for svd and least squares. Its arrays are
 * untyped, so that code of one precision can use the copy of another. */
#pragma once

#include "base/arena.h"
#include "cpu/implementation.h"

typedef struct {
    int m, n, least;
    bool vectors,
        by_qr_iteration; /* slower than divide and conquer, and keeps small values' digits */
    void *matrix;        /* the caller fills it, and decomposing destroys it */
    void *values, *u, *vh;
    void *work, *real_work, *integer_work;
    int work_length;
} bsv_svd_workspace;

typedef struct {
    bsv_svd_workspace (*lay_out)(int64_t m, int64_t n, bool vectors, bool by_qr_iteration,
                                 bsv_arena *arena);
    /* False if it did not converge. */
    bool (*decompose)(const bsv_svd_workspace *svd);
    /* How many values are above `rcond` times the largest. */
    int (*rank)(const bsv_svd_workspace *svd, double rcond);
    /* x = V S⁻¹ Uᴴ b over the first `rank` values, for `rhs_count` columns. `x` may be `b`, and
     * `scratch` has room for rank·sides. */
    void (*apply_inverse)(const bsv_svd_workspace *svd, int rank, int rhs_count, const void *b,
                          void *x, void *scratch);
} bsv_svd_steps;

extern const bsv_svd_steps BSV_EACH_TYPE(bsv_svd_steps);
