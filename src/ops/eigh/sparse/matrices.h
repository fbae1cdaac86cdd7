/* The sparse A and B of one item of eigh, in double precision. They are exactly Hermitian, have one
 * symmetric pattern, and are scaled by powers of two. The words are those of a structure: bᵢᵢ is
 * the *mass* of row i, which may be zero, and the size of that row of A is its *stiffness*. The
 * scale takes the largest mass near 1, and the least ratio of stiffness to mass too. */
#pragma once

#include "linalg/found_pairs.h"
#include "linalg/wide/stored.h"

typedef struct {
    const bsv_problem *problem;
    const bsv_pattern *pattern;
    int32_t n;
    scalar *a, *b;        /* by rows; `b` is NULL for the identity */
    int a_power, b_power; /* they are A·2^a_power and B·2^b_power, where b_power is even */
    double *mass, *stiffness;
    bool b_is_diagonal;
    /* A *multiplier* is a row without mass and without a diagonal entry in A. It stands for a
     * constraint, and adds a negative eigenvalue to A. */
    int32_t massive_rows, multipliers;
    int32_t most_values; /* no more eigenvalues than this are finite */
    double cancellation; /* in a sweep, the largest ratio of the terms of a mass to their sum */
} bsv_sparse_pencil;

/* Lays out the arrays in `arena`. */
bsv_sparse_pencil TYPED(bsv_sparse_pencil_lay_out)(const bsv_problem *problem, bsv_arena *arena);

/* Screens and loads an item. Returns BSV_OK, or the item's status. */
bsv_status TYPED(bsv_sparse_pencil_load)(bsv_sparse_pencil *pencil, const bsv_batch *item);

/* product ← B v. */
void TYPED(bsv_times_b)(const bsv_sparse_pencil *pencil, const scalar *v, scalar *product);

/* Returns vᴴA v / vᴴB v, with sums in twice the working precision, since A v nearly cancels. */
double TYPED(bsv_rayleigh_quotient)(const bsv_sparse_pencil *pencil, const scalar *v);

/* Measures the pair of `value` and the B-normalized `v`. `typical` is μ, the size of the values. */
bsv_pair_quality TYPED(bsv_measure_pair)(const bsv_sparse_pencil *pencil, double value,
                                         double typical, const scalar *v);
