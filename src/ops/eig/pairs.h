/* The eigenpairs of a general matrix, in double precision. A real matrix is reduced in real
 * arithmetic, and its results are complex like those of any other. */
#pragma once

#include "linalg/cpu/dense.h"
#include "linalg/wide/schur.h"
#include "ops/eig/op.h"

typedef struct {
    const bsv_problem *problem;
    int64_t n;
    bsv_schur schur; /* its `a` is A times 2^power, and its other arrays are scratch */
    int power;
    /* Of that matrix. For a real one, the two of a conjugate pair are adjacent, with the positive
     * imaginary part first. `vectors` is NULL for values only. */
    double complex *values, *vectors;
    double *misfits; /* ‖A v − λ v‖ / ‖A‖ for each pair */
    int32_t *order;  /* scratch */
} bsv_eig_pairs;

/* Divides a vector by its norm. */
static inline void normalize(int64_t n, double complex *vector) {
    const double length = frobenius_norm(n, vector);
    for (int64_t i = 0; i < n; i++)
        vector[i] /= length;
}

/* Lays out the arrays. */
bsv_eig_pairs bsv_eig_lay_out(const bsv_problem *problem, bsv_arena *arena);

/* Loads and scales the item's A. Returns whether it is finite. */
bool bsv_eig_load(bsv_eig_pairs *pairs, const bsv_batch *item);

/* Finds the pairs of A after the `balancing`, as ?gebal takes it. Returns whether it converged. */
bool bsv_eig_find_balanced(const bsv_eig_pairs *pairs, char balancing);

/* Finds the pairs, with vectors of norm 1, and sets `*residual`. Returns whether it converged. */
bool bsv_eig_find(bsv_eig_pairs *pairs, double *residual);

/* Gives values without vectors the vectors that fit them best. Returns whether it converged. */
bool bsv_eig_fit_vectors(bsv_eig_pairs *pairs);

/* Sets the `misfits`, and returns the residual: the largest of them, and of the differences of Σλ
 * from tr A and of Σλ² from tr A², which show a value that is missing or is there twice. */
double bsv_eig_residual(const bsv_eig_pairs *pairs);

/* Returns 1 / (‖V‖₁ ‖V⁻¹‖₁). */
double bsv_eig_rcond(const bsv_eig_pairs *pairs);
