/* Dense A X = B through LAPACK, and the inverse as B = I. R and C are powers of two that take the
 * largest entry of each row, and then of each column, near 1, as in LAPACK's ?geequb. What is
 * factored is R A C: by LU with partial pivoting, by Cholesky, or not at all if it is triangular.
 */
#pragma once

#include "cpu/implementation.h"
#include "cpu/typed/lapack.h"

/* What is known of the matrix. It is kept from item to item where they share the matrix. */
typedef struct {
    bool is_factored;
    bool is_uneven;    /* see core/retry_limits.h */
    bool is_hermitian; /* exactly so, and then its inverse is made so too */
    bsv_status status;
    real rcond;
    double least_scale;             /* of the rows: it serves as the scale of A as a whole */
    double plain_norm, scaled_norm; /* ‖A‖∞ times that, and ‖R A‖∞ */
} bsv_dense_properties;

/* The workspace. Its matrices are packed and column-major. */
typedef struct {
    const bsv_problem *problem;
    int64_t n, rhs_count;
    bsv_assumption assume;
    bsv_dense_properties *properties;
    real *row_scale, *column_scale;
    scalar *matrix;  /* R A */
    scalar *factors; /* of R A C, as LAPACK leaves them */
    scalar *b, *x;   /* R B, and X */
    lapack_int *pivots;
    scalar *vector;
    double *row_sizes; /* room for a number for each row */
} bsv_dense_system;

/* The method `lapack` of solve and inv. */
extern const bsv_cpu_implementation TYPED(bsv_system_lapack);

/* Takes the workspace for `rhs_count` right-hand sides from the arena, where it must come first. */
bsv_dense_system TYPED(bsv_dense_system_lay_out)(const bsv_problem *problem, int64_t rhs_count,
                                                 bsv_arena *arena);

/* Screens, scales and factors the stored matrix `a`, and sets the properties. Unless checks are
 * off, it also estimates rcond. The factors are valid if the status in the properties is BSV_OK. */
void TYPED(bsv_dense_system_factor)(const bsv_dense_system *space, const scalar *a);
