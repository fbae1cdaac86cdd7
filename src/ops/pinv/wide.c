/* The method and the verifier of pinv. Let W be A, or Aᴴ if A is wide, and P = (Wᴴ)⁺, which is tall
 * as W is. A well-conditioned W = Q R gives P = Q R⁻ᴴ. For any other, linalg/wide/rank.h
 * finds the rank and each column of P as it does for lstsq.
 *
 * The residual measures Penrose's four conditions (Proc. Cambridge Philos. Soc. 51, 1955), which
 * only the pseudoinverse meets. With G = Pᴴ W, they are
 *
 *     W G = W,    P Gᴴ = P,    G = Gᴴ,    P Wᴴ W = W. */
#include <string.h>

#include "linalg/wide/rank.h"
#include "linalg/wide/thin_qr.h"
#include "ops/pinv/op.h"

/* With a condition number below this, no scaling would change the result much. The number is that
 * of Frobenius norms, which is an upper bound. */
#define HARMLESS_CONDITION 0x1p16

typedef struct {
    const bsv_problem *problem;
    int64_t rows, columns; /* of W */
    bsv_rank_factors factors;
    bsv_thin_qr qr;
    scalar *p, *misfit, *g; /* the arrays of `qr` under other names */
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    workspace space = {problem, .factors = TYPED(bsv_rank_lay_out)(problem, arena)};
    space.rows = space.factors.rows;
    space.columns = space.factors.columns;
    space.qr = TYPED(bsv_thin_qr_lay_out)(space.rows, space.columns, arena);
    space.p = space.qr.q;
    space.misfit = space.qr.matrix;
    space.g = space.qr.r;
    return space;
}

/* Sets P if W is well-conditioned, and returns whether it is. */
static bool invert_plainly(const workspace *space) {
    const bsv_thin_qr *qr = &space->qr;
    const int rows = (int)space->rows, columns = (int)space->columns;
    const int64_t count = space->rows * columns;
    memcpy(qr->matrix, space->factors.matrix, (size_t)count * sizeof(scalar));
    if (space->factors.terms || !TYPED(bsv_thin_qr_factor)(qr))
        return false;
    BLAS(trsm)
    (CblasColMajor, CblasRight, CblasUpper, CblasConjTrans, CblasNonUnit, rows, columns,
     BLAS_FACTOR(1), qr->r, columns, space->p, rows);
    const double condition =
        frobenius_norm(count, space->factors.matrix) * frobenius_norm(count, space->p);
    return condition < fmin(HARMLESS_CONDITION, 1 / space->problem->options.rcond);
}

/* Sets P, and returns the rank or −1. */
static int invert(const workspace *space) {
    if (invert_plainly(space))
        return (int)space->columns;
    const int rank = TYPED(bsv_rank_factor)(&space->factors);
    const size_t bytes = (size_t)space->rows * sizeof(scalar);
    for (int64_t j = 0; rank >= 0 && j < space->columns; j++) {
        scalar *vector = memset(space->factors.vector, 0, bytes);
        vector[j] = 1;
        TYPED(bsv_rank_solve)(&space->factors, rank, true);
        memcpy(space->p + j * space->rows, vector, bytes);
    }
    return rank;
}

/* Copies P to the `stored` A⁺ unless it only `loads`, and then sets P from what is stored. */
static void exchange(const workspace *space, int power, bool loads, void *stored) {
    const bsv_operand *a = &space->problem->operands[0];
    const bool is_wide = a->rows < a->columns;
    const strides at = strides_of(space->problem, a->columns, a->rows);
    const int64_t count = space->rows * space->columns;
    shift_all(loads ? 0 : count, space->p, power);
    for (int64_t j = 0; j < space->columns; j++)
        for (int64_t i = 0; i < space->rows; i++) {
            const int64_t place = is_wide ? i * at.row + j * at.column : j * at.row + i * at.column;
            scalar *entry = &space->p[i + j * space->rows];
            const scalar value = loads ? stored_at(space->problem, stored, place)
                                       : store_at(space->problem, stored, place,
                                                  is_wide ? *entry : conjugate(*entry));
            *entry = is_wide ? value : conjugate(value);
        }
    shift_all(count, space->p, -power);
}

/* Returns ‖left·op(G) − expected‖. */
static double misfit_of(const workspace *space, const scalar *left, CBLAS_TRANSPOSE op,
                        const scalar *expected) {
    const int64_t count = space->rows * space->columns;
    memcpy(space->misfit, expected, (size_t)count * sizeof(scalar));
    multiply(CblasNoTrans, op, space->rows, space->columns, space->columns, left, space->g, 1,
             space->misfit);
    return frobenius_norm(count, space->misfit);
}

/* The terms of a sweep may have cancelled, so there the misfits in W are measured against those. */
static double residual_of(const workspace *space) {
    const int64_t rows = space->rows, columns = space->columns, count = rows * columns;
    const scalar *w = space->factors.matrix, *p = space->p, *terms = space->factors.terms;
    const double of_w = frobenius_norm(count, terms ? terms : w), of_p = frobenius_norm(count, p),
                 condition = fmax(of_w * of_p, 1);
    multiply(CblasConjTrans, CblasNoTrans, columns, columns, rows, p, w, 0, space->g);
    double error = worse(relative(misfit_of(space, w, CblasNoTrans, w), of_w),
                         relative(misfit_of(space, p, CblasConjTrans, p), of_p));
    for (int64_t j = 0; j < columns; j++)
        for (int64_t i = j; i < columns; i++)
            error = worse(
                error, magnitude(space->g[i + j * columns] - conjugate(space->g[j + i * columns])));
    multiply(CblasConjTrans, CblasNoTrans, columns, columns, rows, w, w, 0, space->g);
    return worse(error, relative(misfit_of(space, p, CblasNoTrans, w), of_w)) / condition;
}

static bsv_status solve(const workspace *space, const bsv_batch *item) {
    int power = 0;
    if (!TYPED(bsv_rank_load)(&space->factors, item, &power))
        return BSV_NONFINITE;
    const int rank = *(int32_t *)item->results[BSV_PINV_RANK] = invert(space);
    if (rank < 0)
        return BSV_NO_CONVERGENCE;
    exchange(space, power, false, item->results[BSV_PINV_INVERSE]);
    return isfinite(largest_of(space->p, space->rows * space->columns)) ? BSV_OK : BSV_NONFINITE;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    const bsv_status status = solve(&space, item);
    bsv_conclude(problem, item, status,
                 status == BSV_OK && item->residual ? residual_of(&space) : 0);
    return BSV_SUCCESS;
}

static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    int power = 0;
    const bool is_loaded = TYPED(bsv_rank_load)(&space.factors, item, &power);
    exchange(&space, power, true, item->results[BSV_PINV_INVERSE]);
    conclude_verified(problem, item, is_loaded ? residual_of(&space) : INFINITY);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_pinv_wide) = {
    .workspace_bytes = workspace_bytes, .solve = solve_in, .takes_term_sizes = true};
const bsv_cpu_implementation TYPED(bsv_pinv_verifier) = {.workspace_bytes = workspace_bytes,
                                                         .solve = verify,
                                                         .takes_term_sizes = true,
                                                         .is_verifier = true};
