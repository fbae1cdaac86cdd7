/* The retry of svd. Let W be A, or Aᴴ if A is wide. QR with sorted rows and the column pivoting P
 * reduces W to a triangle R, whose entries decrease from its top left corner. QR iteration then
 * decomposes Rᴴ:
 *
 *     W P = Q R,   Rᴴ = X S Yᴴ,   W = (Q Y) S (P X)ᴴ.
 *
 * This finds each singular value to high relative accuracy even if the rows or columns of W differ
 * in scale. Source: Drmač, "Algorithm 977: a QR-preconditioned QR SVD method", ACM Trans. Math.
 * Software 44, 2017. */
#include <string.h>

#include "linalg/cpu/singular_values.h"
#include "linalg/wide/sorted_qr.h"
#include "ops/svd/factors.h"
#include "ops/svd/op.h"

/* The largest entry is scaled to this exponent, which is about the highest that LAPACK does not
 * scale down again. */
enum { TOP_EXPONENT = 455 };

typedef struct {
    const bsv_problem *problem;
    int64_t m, n, least; /* `least` is min(m, n) */
    bsv_sorted_qr qr;
    bsv_svd_workspace of_r; /* the SVD of Rᴴ */
    scalar *tall;           /* A, and then W's left vectors */
    scalar *u, *vh;
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    const int64_t least = bsv_min(m, n), vectors = problem->options.values_only ? 0 : least;
    workspace space = {problem, m, n, .least = least};
    space.qr = TYPED(bsv_sorted_qr_lay_out)(bsv_max(m, n), least, arena);
    space.qr.matrix = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    space.of_r = TYPED(bsv_svd_steps).lay_out(least, least, vectors > 0, true, arena);
    space.tall = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    space.u = bsv_arena_take(arena, bsv_mul(m, vectors), sizeof(scalar));
    space.vh = bsv_arena_take(arena, bsv_mul(n, vectors), sizeof(scalar));
    return space;
}

/* Factors W times 2^`power`, for the A in space->tall, and decomposes Rᴴ. Returns whether the
 * iteration converged. */
static bool decompose(const workspace *space, int power) {
    const int64_t m = space->m, n = space->n, least = space->least, rows = space->qr.rows;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++) {
            const scalar entry = shifted(space->tall[i + j * m], power);
            if (m < n)
                space->qr.matrix[j + i * n] = conjugate(entry);
            else
                space->qr.matrix[i + j * m] = entry;
        }
    TYPED(bsv_sorted_qr_factor)(&space->qr);
    scalar *lower = space->of_r.matrix;
    for (int64_t j = 0; j < least; j++)
        for (int64_t i = 0; i < least; i++)
            lower[i + j * least] = i >= j ? conjugate(space->qr.matrix[j + i * rows]) : 0;
    return TYPED(bsv_svd_steps).decompose(&space->of_r);
}

/* Forms U and Vh from the left singular vectors Q Y and the right singular vectors P X of W. For a
 * wide A, left and right are exchanged. */
static void form_vectors(const workspace *space) {
    const int64_t m = space->m, n = space->n, least = space->least, rows = space->qr.rows;
    const scalar *x = space->of_r.u, *yh = space->of_r.vh;
    for (int64_t k = 0; k < least; k++)
        for (int64_t i = 0; i < rows; i++)
            space->tall[i + k * rows] = i < least ? conjugate(yh[k + i * least]) : 0;
    TYPED(bsv_sorted_qr_expand)(&space->qr, (int)least, space->tall);
    for (int64_t k = 0; k < least; k++) {
        for (int64_t i = 0; i < rows; i++)
            if (m < n)
                space->vh[k + i * least] = conjugate(space->tall[i + k * rows]);
            else
                space->u[i + k * m] = space->tall[i + k * rows];
        for (int64_t i = 0; i < least; i++) {
            const int64_t place = space->qr.column[i] - 1;
            if (m < n)
                space->u[place + k * m] = x[i + k * least];
            else
                space->vh[k + place * least] = conjugate(x[i + k * least]);
        }
    }
}

static bsv_status solve(const workspace *space, const bsv_batch *item, double *residual) {
    const bsv_problem *problem = space->problem;
    const int64_t m = space->m, n = space->n, least = space->least;
    double *values = space->of_r.values;
    TYPED(bsv_load_dense)(problem, m, n, item->operands[0], space->tall);
    const double largest = largest_of(space->tall, m * n);
    if (!isfinite(largest))
        return BSV_NONFINITE;
    const int unit = unit_power(largest);
    if (!decompose(space, unit + TOP_EXPONENT))
        return BSV_NO_CONVERGENCE;
    for (int64_t k = 0; k < least; k++) {
        const double value = ldexp(fabs(values[k]), -unit - TOP_EXPONENT);
        values[k] = ldexp(store_real_at(problem, item->results[BSV_SVD_S], k, value), unit);
    }
    if (!isfinite(values[0]))
        return BSV_NONFINITE;
    const bsv_svd_parts parts = {m, n, values, space->of_r.vectors ? space->u : NULL, space->vh};
    if (parts.u) {
        form_vectors(space);
        TYPED(bsv_turn_singular_vectors)(problem, &parts);
        if (!TYPED(bsv_store_dense)(problem, m, least, space->u, item->results[BSV_SVD_U]) ||
            !TYPED(bsv_store_dense)(problem, least, n, space->vh, item->results[BSV_SVD_VH]))
            return BSV_NO_CONVERGENCE;
    }
    if (item->residual) {
        TYPED(bsv_load_dense)(problem, m, n, item->operands[0], space->tall);
        shift_all(m * n, space->tall, unit);
        *residual = TYPED(bsv_svd_residual)(&parts, space->tall, space->of_r.matrix);
    }
    return BSV_OK;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    double residual = 0;
    const bsv_status status = solve(&space, item, &residual);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_svd_retry) = {.workspace_bytes = workspace_bytes,
                                                     .solve = solve_in};
