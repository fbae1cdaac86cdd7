/* LAPACK's thin SVD A = U S Vᴴ of one item, which is first scaled as a whole by a power of two. */
#pragma once

#include "cpu/typed/entries.h"
#include "linalg/cpu/singular_values.h"

/* Kept from item to item where they share the matrix. */
typedef struct {
    bool is_factored;
    bsv_status status;
    real scale;
    double norm; /* Frobenius's, of the scaled matrix */
} matrix_properties;

typedef struct {
    const bsv_problem *problem;
    int64_t m, n, least, rhs_count;
    matrix_properties *properties;
    bsv_svd_workspace svd;
    scalar *scaled;
    scalar *b, *x, *scratch; /* for least squares */
} bsv_scaled_svd;

/* Takes the workspace. It has room for right-hand sides if the problem has any. */
bsv_scaled_svd TYPED(bsv_scaled_svd_lay_out)(const bsv_problem *problem, bsv_arena *arena);
int64_t TYPED(bsv_scaled_svd_bytes)(const bsv_problem *problem, int variant);

/* Screens, scales and decomposes the stored item `a`, and sets the status in the properties. */
void TYPED(bsv_scaled_svd_factor)(const bsv_scaled_svd *space, const scalar *a);
