/* A = V Λ Vᴴ for a Hermitian matrix, in double precision.
 *
 * It starts with the QR iteration, or with divide and conquer. If that fails, or an eigenvalue is
 * small beside the largest, it uses Jacobi's method (linalg/wide/jacobi.h). LAPACK is given the
 * upper triangle, so that the reduction of a retry begins at the opposite corner from that of every
 * first try of eigh. */
#pragma once

#include "base/arena.h"
#include "base/range.h"
#include "base/scalar.h"

/* The arrays for an n×n matrix. Matrices are packed and column-major. */
typedef struct {
    int64_t n;
    void *matrix, *spare, *vectors; /* the caller provides the first two, and fills `matrix` */
    double *values, *real_work;     /* the second is scratch for 3 n numbers */
    void *work;
    /* The work of a faster start than LAPACK's QR iteration, or NULL: that of linalg/small/small.h,
     * or that of divide and conquer. */
    void *small, *merging;
} bsv_eigenpairs;

/* Lays out `vectors`, `values`, `real_work` and `work`. */
bsv_eigenpairs TYPED(bsv_eigenpairs_lay_out)(int64_t n, bsv_arena *arena);

/* Lays out `small` or `merging`, whichever serves the size. */
void TYPED(bsv_eigenpairs_lay_out_faster)(bsv_eigenpairs *pairs, bsv_arena *arena);

/* Finds the eigenpairs, and leaves the matrix scaled to a largest entry in [1, 2). The values
 * ascend, and are those of the matrix as it was given, times 2^`*power`. Only a small value in the
 * range `accurate` calls for Jacobi's method. Returns whether the method converged. */
bool TYPED(bsv_find_eigenpairs)(const bsv_eigenpairs *pairs, bool values_only, bsv_range accurate,
                                int *power);

/* Returns the range `accurate` for a Hermitian `matrix`: all values if its diagonal is graded
 * (core/retry_limits.h), and otherwise none, as Jacobi's method would then be no better. */
bsv_range TYPED(bsv_values_worth_jacobi)(int64_t n, const scalar *matrix);
