/* What the verifiers of all operations share. A verifier computes the residual of stored results in
 * double precision. It uses the formulas of docs/operations.md, but is separate from the solvers'
 * own checks. */
#pragma once

#include "linalg/wide/system.h"

/* The workspace for one item. Its matrices are packed and column-major. */
typedef struct {
    const bsv_problem *problem;
    const bsv_batch *item;
    int64_t m, n;
    double *term_sizes; /* for each operand: the size of the terms that it sums, or 0 */
    scalar *a;          /* the scaled A, or its stored values if it is sparse */
    /* Scratch. Each has room for a matrix of A's size, or for only one vector if the operation
     * takes right-hand sides or A is sparse. A vector has max(m, n) numbers. */
    scalar *left, *right, *products;
    scalar *work;             /* scratch for three vectors */
    real *values, *real_work; /* scratch for one vector, and for three */
    bsv_system system;        /* the inverted operand, if the problem has an rcond */
} bsv_verifier;

/* Lays out the workspace in `arena`, where it must come first. `item` may be NULL if the arena only
 * measures. */
bsv_verifier TYPED(bsv_verifier_lay_out)(const bsv_problem *problem, const bsv_batch *item,
                                         bsv_arena *arena);

/* Returns the size of a bsv_verifier's arrays in bytes, for a verifier that needs no others. */
int64_t TYPED(bsv_verifier_bytes)(const bsv_problem *problem, int variant);

/* Sets `term_sizes` in the workspace `memory` from the item's coefficients. It is called before the
 * item is built from its terms. */
void TYPED(bsv_verifier_weigh_terms)(const bsv_problem *problem, const bsv_problem *solved,
                                     const bsv_batch *item, void *memory);

/* Records `residual` in the item, which becomes inaccurate if that is above the tolerance.
 * Otherwise any rcond is computed again as in the retry, and the item becomes ill-conditioned if
 * that is well below the limit or far below the stored rcond. */
bsv_code TYPED(bsv_verifier_conclude)(const bsv_verifier *space, double residual, bsv_error *error);

/* The initializer of an operation's verifier. `bytes` returns the size of its workspace, and
 * `verify` is called for each item that is ok. */
#define BSV_VERIFIER(bytes, verify)                                                                \
    {                                                                                              \
        .workspace_bytes = (bytes), .solve = (verify), .release = TYPED(bsv_system_release),       \
        .preview = TYPED(bsv_verifier_weigh_terms), .takes_term_sizes = true, .is_verifier = true  \
    }

/* Fills `space->a` with the item's A times a power of two, and returns that factor. Returns NaN if
 * A is not finite, or if `is_hermitian` is set and a dense A is not Hermitian. */
double TYPED(bsv_verifier_load_a)(const bsv_verifier *space, bool is_hermitian);

/* Returns the Frobenius norm of `space->a`, or the scaled size of a sweep's terms if that is
 * larger. `scale` is what bsv_verifier_load_a returned. */
double TYPED(bsv_verifier_norm_of_a)(const bsv_verifier *space, double scale);

/* Returns how many times larger the terms of a sweep's `operand` are than their sum, and at least
 * 1. Returns 1 for an operand that is not a sweep. */
double TYPED(bsv_verifier_cancellation_of)(const bsv_verifier *space, int operand);

/* Returns ‖VᴴV − I‖ / √k for k `vectors` of `length` numbers each. The vectors are columns if
 * `first` is CblasConjTrans, and rows if it is CblasNoTrans. Overwrites `space->products`. */
double TYPED(bsv_verifier_skew_of)(const bsv_verifier *space, CBLAS_TRANSPOSE first, int64_t k,
                                   int64_t length, const scalar *vectors);

/* Verifies one item of solve, of inv (as b = I) or of lstsq, in the workspace `memory`. */
bsv_code TYPED(bsv_verify_system)(const bsv_problem *problem, const bsv_batch *item, int variant,
                                  void *memory, bsv_error *error);

/* Returns ‖difference‖ / norm, where `difference` has `count` entries. */
static inline double distance(int64_t count, const scalar *difference, double norm) {
    return relative(frobenius_norm(count, difference), norm);
}

/* Whether the values ascend, if `direction` is 1, or descend, if it is −1. */
static inline bool is_sorted(const real *values, int64_t count, real direction) {
    for (int64_t i = 1; i < count; i++)
        if (!(direction * values[i] >= direction * values[i - 1]))
            return false;
    return true;
}

/* Returns the largest |storedᵢ·scale − expectedᵢ|. */
static inline double farthest_value(const real *stored, double scale, const real *expected,
                                    int64_t count) {
    double error = 0;
    for (int64_t i = 0; i < count; i++)
        error = worse(error, fabs(stored[i] * scale - expected[i]));
    return error;
}
