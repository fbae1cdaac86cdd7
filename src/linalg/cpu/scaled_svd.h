/* LAPACK's thin SVD A = U S Vᴴ of one item, which is first scaled as a whole by a power of two. */
#pragma once

#include "cpu/typed/entries.h"
#include "linalg/cpu/singular_values.h"

/* What scaling and factoring found out about one matrix. If the items share the matrix, this is
 * kept from one item to the next. */
typedef struct {
    bool is_factored;
    bsv_status status;
    real scale;  /* the power of two that A was multiplied by */
    double norm; /* the Frobenius norm of the scaled matrix */
} matrix_properties;

/* The workspace for one m×n item. Its matrices are packed and column-major. */
typedef struct {
    const bsv_problem *problem;
    int64_t m, n, least, rhs_count; /* least = min(m, n) */
    matrix_properties *properties;
    bsv_svd_workspace svd;
    scalar *scaled;          /* a copy of the scaled A, which the SVD does not overwrite */
    scalar *b, *x, *scratch; /* for least squares; each has rhs_count columns */
    real *line_sizes;        /* for least squares: scratch for m + n numbers */
} bsv_scaled_svd;

/* Lays out the workspace in `arena`, with room for right-hand sides if the problem has any. */
bsv_scaled_svd TYPED(bsv_scaled_svd_lay_out)(const bsv_problem *problem, bsv_arena *arena);

/* Returns the size of the workspace in bytes. `variant` is ignored. */
int64_t TYPED(bsv_scaled_svd_bytes)(const bsv_problem *problem, int variant);

/* Screens, scales and decomposes the stored item `a`, and sets the status in the properties. */
void TYPED(bsv_scaled_svd_factor)(const bsv_scaled_svd *space, const scalar *a);
