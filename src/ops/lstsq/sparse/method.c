/* The CPU method `qr` of lstsq, and the retry of a sparse item that is too large to expand. From
 * x = 0, both repeat the corrected semi-normal equations
 *
 *     x ← x + (AᴴA)⁺ Aᴴ (b − A x)    for a tall A,
 *     x ← x + Aᴴ (A Aᴴ)⁺ (b − A x)    for a wide one,
 *
 * with the triangle R of a QR factorization in place of that product (Björck, "Stability analysis
 * of the method of seminormal equations", Linear Algebra Appl. 88, 1987). The products with A are
 * summed in twice the working precision, so x becomes as accurate as with Q. */
#include <string.h>

#include "linalg/system.h"
#include "linalg/wide/exact_sum.h"
#include "ops/lstsq/sparse/rank.h"
#include "ops/lstsq/sparse/truncation.h"

typedef enum { AS_FIRST_TRY, AS_RETRY } variant;

/* What scaling and factoring found out about one matrix. It is kept from item to item if the items
 * share the matrix. */
typedef struct {
    bool is_listed, is_factored; /* the columns of R, which serve all items; and its values */
    bsv_sparse_rank found;
    int power;   /* W is scaled by 2^power */
    double norm; /* and then has this Frobenius norm */
} matrix_properties;

typedef struct {
    const bsv_problem *problem;
    int64_t m, n;
    bool is_wide;
    matrix_properties *properties;
    bsv_sparse_triangle triangle;
    bsv_truncation truncation;
    scalar *b, *x, *misfit, *step, *low; /* `step` follows `misfit` in one array */
} workspace;

static workspace lay_out(const bsv_problem *problem, variant kind, bsv_arena *arena) {
    const int64_t m = problem->pattern->rows, n = problem->pattern->columns;
    workspace space = {problem, m, n, .is_wide = m < n};
    space.properties = bsv_arena_take(arena, 1, sizeof *space.properties);
    space.triangle = TYPED(bsv_triangle_lay_out)(problem, arena);
    if (kind == AS_RETRY)
        space.truncation = TYPED(bsv_truncation_lay_out)(bsv_min(m, n), arena);
    space.b = bsv_arena_take(arena, m, sizeof(scalar));
    space.x = bsv_arena_take(arena, n, sizeof(scalar));
    space.misfit = bsv_arena_take(arena, m + n, sizeof(scalar));
    space.step = space.misfit ? space.misfit + m : NULL;
    space.low = bsv_arena_take(arena, bsv_max(m, n), sizeof(scalar));
    return space;
}

static void factor(const workspace *space, variant kind, const void *stored) {
    const bsv_problem *problem = space->problem;
    const bsv_pattern *pattern = problem->pattern;
    const bsv_sparse_triangle *triangle = &space->triangle;
    matrix_properties *properties = space->properties;
    if (!properties->is_listed)
        bsv_fronts_list(pattern, triangle->fronts, triangle->start, triangle->column,
                        triangle->local);
    *properties = (matrix_properties){true, true, .found.status = BSV_NONFINITE};
    for (int32_t at = 0; at < pattern->count; at++)
        triangle->matrix[at] = space->is_wide
                                   ? conjugate(stored_at(problem, stored, pattern->position[at]))
                                   : stored_at(problem, stored, at);
    const double largest = largest_of(triangle->matrix, pattern->count);
    if (!isfinite(largest))
        return;
    shift_all(pattern->count, triangle->matrix, properties->power = unit_power(largest));
    properties->norm = frobenius_norm(pattern->count, triangle->matrix);
    properties->found =
        TYPED(bsv_find_sparse_rank)(problem, triangle, kind == AS_RETRY, space->misfit);
}

/* rest ← rest − A v, or rest − Aᴴv if `adjoint` is set. */
static void subtract(const workspace *space, bool adjoint, bool is_exact, const scalar *v,
                     scalar *rest) {
    const bsv_tall_pattern w = space->triangle.w;
    const bool by_adjoint_of_w = adjoint != space->is_wide;
    const int64_t length = adjoint ? space->n : space->m;
    scalar *low = memset(space->low, 0, (size_t)length * sizeof *low);
    for (int32_t i = 0; i < w.rows; i++)
        for (int32_t at = w.row_start[i]; at < w.row_start[i + 1]; at++) {
            const int32_t from = by_adjoint_of_w ? i : w.column[at],
                          to = by_adjoint_of_w ? w.column[at] : i;
            const scalar entry = by_adjoint_of_w ? conjugate(space->triangle.matrix[at])
                                                 : space->triangle.matrix[at];
            if (is_exact)
                subtract_product(entry, v[from], &rest[to], &low[to]);
            else
                rest[to] -= entry * v[from];
        }
    for (int64_t i = 0; i < length; i++)
        rest[i] += low[i];
}

static void find_misfit(const workspace *space, bool is_exact) {
    memcpy(space->misfit, space->b, (size_t)space->m * sizeof(scalar));
    subtract(space, false, is_exact, space->x, space->misfit);
}

/* step ← −Aᴴ misfit. */
static void find_gradient(const workspace *space, bool is_exact) {
    memset(space->step, 0, (size_t)space->n * sizeof(scalar));
    subtract(space, true, is_exact, space->misfit, space->step);
}

/* v ← (WᴴW)⁺ v. Returns false if that fails. */
static bool divide(const workspace *space, scalar *v) {
    const bsv_sparse_triangle *triangle = &space->triangle;
    const double cutoff = space->properties->found.cutoff;
    if (cutoff > 0)
        return TYPED(bsv_divide_truncated)(&space->truncation, triangle, cutoff, v);
    for (int32_t j = 0; j < triangle->w.columns; j++)
        v[j] *= triangle->column_scale[j];
    TYPED(bsv_triangle_divide)(triangle, v);
    for (int32_t j = 0; j < triangle->w.columns; j++)
        v[j] *= triangle->column_scale[j];
    return true;
}

/* Takes one step, and returns its size relative to x, with each unknown in its own units. An x far
 * below b is zero to within rounding, and has no digits to gain. */
static double improve(const workspace *space, bool is_first) {
    find_misfit(space, !is_first);
    if (space->is_wide && !divide(space, space->misfit))
        return NAN;
    find_gradient(space, !is_first || space->is_wide);
    if (!space->is_wide && !divide(space, space->step))
        return NAN;
    double change = 0, size = 0x1p-20;
    for (int64_t j = 0; j < space->n; j++) {
        const double unit = space->is_wide ? 1 : space->triangle.column_scale[j];
        space->x[j] -= space->step[j];
        change = worse(change, largest_part(space->step[j]) / unit);
        size = worse(size, largest_part(space->x[j]) / unit);
    }
    return change / size;
}

/* Solves for `b`. Returns whether x has settled. A retry is content with the first digits, where
 * the condition allows no more. */
static bool solve_and_refine(const workspace *space, variant kind) {
    enum { MOST_STEPS = 20, FREE_STEPS = 3 };
    const double settled = space->properties->found.cutoff > 0 ? 0x1p-40 : 0x1p-30;
    memset(space->x, 0, (size_t)space->n * sizeof(scalar));
    if (space->properties->found.rank == 0)
        return true;
    double change = INFINITY, before = INFINITY;
    for (int step = 0;
         step < MOST_STEPS && change > settled && (step <= FREE_STEPS || change < before / 2);
         step++) {
        before = change;
        change = improve(space, step == 0);
        change = step == 0 && !isnan(change) ? 1 : change;
    }
    return change <= (kind == AS_RETRY ? 0x1p-10 : settled);
}

/* Solves for one right-hand side, stores x, and raises `*residual` to
 * ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)) for x as it is stored. Returns the status. */
static bsv_status solve_rhs(const workspace *space, variant kind, const bsv_batch *item,
                            int64_t rhs, double *residual) {
    const bsv_problem *problem = space->problem;
    const int64_t m = space->m, n = space->n, sides = problem->operands[1].columns;
    const strides in_b = strides_of(problem, m, sides), in_x = strides_of(problem, n, sides);
    for (int64_t i = 0; i < m; i++)
        space->b[i] = stored_at(problem, item->operands[1], i * in_b.row + rhs * in_b.column);
    const int unit = unit_power(largest_of(space->b, m)), power = space->properties->power - unit;
    shift_all(m, space->b, unit);
    if (!solve_and_refine(space, kind))
        return BSV_INACCURATE;
    shift_all(n, space->x, power);
    for (int64_t j = 0; j < n; j++)
        space->x[j] = store_at(problem, item->results[BSV_SYSTEM_X],
                               j * in_x.row + rhs * in_x.column, space->x[j]);
    shift_all(n, space->x, -power);
    if (!isfinite(largest_of(space->x, n)))
        return BSV_NONFINITE;
    find_misfit(space, false);
    find_gradient(space, false);
    const double norm = space->properties->norm;
    *residual =
        worse(*residual,
              relative(frobenius_norm(n, space->step),
                       norm * (norm * frobenius_norm(n, space->x) + frobenius_norm(m, space->b))));
    return BSV_OK;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int kind, void *memory,
                         bsv_error *error) {
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, (variant)kind, &arena);
    if (!problem->operands[0].is_shared || !space.properties->is_factored)
        factor(&space, (variant)kind, item->operands[0]);
    bsv_status status = space.properties->found.status;
    if (!TYPED(bsv_has_finite_rhs)(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    for (int64_t rhs = 0; status == BSV_OK && rhs < problem->operands[1].columns; rhs++)
        status = solve_rhs(&space, (variant)kind, item, rhs, &residual);
    *(int32_t *)item->results[problem->rank_result] = space.properties->found.rank;
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

static int64_t workspace_bytes(const bsv_problem *problem, int kind) {
    bsv_arena arena = {0};
    lay_out(problem, (variant)kind, &arena);
    return arena.used;
}

const bsv_cpu_implementation TYPED(bsv_lstsq_sparse_qr) = {
    .variant = AS_FIRST_TRY, .workspace_bytes = workspace_bytes, .solve = solve_in};
const bsv_cpu_implementation TYPED(bsv_lstsq_large_retry) = {
    .variant = AS_RETRY, .workspace_bytes = workspace_bytes, .solve = solve_in};
