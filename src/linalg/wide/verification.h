/* What the verifiers of all operations share. A verifier finds the residual of stored results in
 * double precision, by the formulas of the manual but apart from the solvers' own checks. */
#pragma once

#include "linalg/wide/system.h"

/* The workspace for one item. Its matrices are packed and column-major. */
typedef struct {
    const bsv_problem *problem;
    const bsv_batch *item;
    int64_t m, n;
    double *term_sizes; /* of each operand that is a sweep: Σ |wₜ| max|basisₜ|; else 0 */
    scalar *a;          /* the matrix, or the values of its pattern */
    /* Each of these three has room for a matrix of A's size, or with right-hand sides for a vector.
     */
    scalar *left, *right, *products;
    scalar *work;             /* three vectors */
    real *values, *real_work; /* one vector, and three */
    bsv_system system;        /* the inverted operand, if the problem has a condition */
} bsv_verifier;

/* It must come first in a verifier's workspace. The item may be NULL while that is measured. */
bsv_verifier TYPED(bsv_verifier_lay_out)(const bsv_problem *problem, const bsv_batch *item,
                                         bsv_arena *arena);

/* The size of that workspace, for a verifier that needs no more. */
int64_t TYPED(bsv_verifier_bytes)(const bsv_problem *problem, int variant);

/* Sets the term sizes from the item's coefficients, before the item is built. */
void TYPED(bsv_verifier_weigh_terms)(const bsv_problem *problem, const bsv_batch *item,
                                     void *memory);

/* Records the residual. The item becomes inaccurate if that is above the tolerance, and
 * ill-conditioned if its condition, found anew as the retry finds it, is below the limit. */
bsv_code TYPED(bsv_verifier_conclude)(const bsv_verifier *space, double residual, bsv_error *error);

/* An operation's verifier. `verify` is called for each item that is ok. */
#define BSV_VERIFIER(bytes, verify)                                                                \
    {                                                                                              \
        .workspace_bytes = (bytes), .solve = (verify), .release = TYPED(bsv_system_release),       \
        .preview = TYPED(bsv_verifier_weigh_terms), .takes_term_sizes = true, .is_verifier = true  \
    }

/* Fills `a` with the item times a power of two, and returns that power. It returns NaN if the item
 * should not have passed its screening. */
double TYPED(bsv_verifier_load_a)(const bsv_verifier *space, bool is_hermitian);

/* The Frobenius norm of `a`, or the size of a sweep's terms if that is larger. */
double TYPED(bsv_verifier_norm_of_a)(const bsv_verifier *space, double scale);

/* How many times larger an operand's terms are than their sum. It is 1 for a stored operand. */
double TYPED(bsv_verifier_cancellation_of)(const bsv_verifier *space, int operand);

/* ‖VᴴV − I‖ / √k for k vectors of that length. They are columns if `first` is CblasConjTrans, and
 * rows if it is CblasNoTrans. It overwrites `products`. */
double TYPED(bsv_verifier_skew_of)(const bsv_verifier *space, enum CBLAS_TRANSPOSE first, int64_t k,
                                   int64_t length, const scalar *vectors);

/* The verifier of A x = b, of the inverse as b = I, and of least squares. */
bsv_code TYPED(bsv_verify_system)(const bsv_problem *problem, const bsv_batch *item, int variant,
                                  void *memory, bsv_error *error);

/* ‖difference‖ / norm */
static inline double distance(int64_t count, const scalar *difference, double norm) {
    return relative(frobenius_norm(count, difference), norm);
}

/* Whether the values ascend, for a direction of 1, or descend, for −1. */
static inline bool is_sorted(const real *values, int64_t count, real direction) {
    for (int64_t i = 1; i < count; i++)
        if (!(direction * values[i] >= direction * values[i - 1]))
            return false;
    return true;
}

/* The largest |stored·scale − expected|. */
static inline double farthest_value(const real *stored, double scale, const real *expected,
                                    int64_t count) {
    double error = 0;
    for (int64_t i = 0; i < count; i++)
        error = worse(error, fabs(stored[i] * scale - expected[i]));
    return error;
}
