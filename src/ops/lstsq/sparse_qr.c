/* The CPU method `qr` of lstsq, for sparse A of full column rank. It uses CXSparse's Householder QR
 * in double precision. Leaving out the permutations,
 *
 *     A C = Q R,   x = C R⁻¹ Qᴴ b.
 *
 * Source: Davis, Direct Methods for Sparse Linear Systems, 2006, chapter 5.
 *
 * C is a diagonal scale of powers of two that equilibrates the columns. It changes neither x nor
 * the rounding, only how the rank is judged. */
#include "linalg/cpu/sparse_system.h"

#include <cs.h>

#include "base/random.h"
#include "cpu/implementation.h"
#include "cpu/typed/lapack.h"
#include "linalg/cpu/grading.h"
#include "linalg/system.h"

#if BSV_COMPLEX
#define CS(name) cs_ci##name
#else
#define CS(name) cs_di##name
#endif

/* AS_RETRY serves as the retry of an item that is too large to expand. Such an item is `singular`
 * if it lacks full column rank. */
typedef enum { AS_FIRST_TRY, AS_RETRY } variant;

enum { INVERSE_ITERATIONS = 4 };

/* What scaling and factoring found out about one matrix. It is kept from item to item if the items
 * share the matrix. */
typedef struct {
    bool is_factored;
    bsv_status status;
    CS(n) * qr;
    double scale, norm; /* the scale of A as a whole, and the Frobenius norm of scale·A */
} matrix_properties;

typedef struct {
    const bsv_problem *problem;
    const bsv_pattern *pattern;
    matrix_properties *properties;
    wide *scaled;         /* scale·A C, by columns */
    double *column_scale; /* C */
    wide *vector, *other;
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t m = problem->pattern->rows, n = problem->pattern->columns;
    workspace space = {.problem = problem, .pattern = problem->pattern};
    space.properties = bsv_arena_take(arena, 1, sizeof(matrix_properties));
    space.scaled = bsv_arena_take(arena, problem->pattern->count, sizeof(wide));
    space.vector = bsv_arena_take(arena, bsv_max(m, n), sizeof(wide));
    space.other = bsv_arena_take(arena, bsv_max(m, n), sizeof(wide));
    space.column_scale = bsv_arena_take(arena, n, sizeof(double));
    return space;
}

static double norm2(const wide *x, int64_t length) {
    return BLAS_WIDE_NRM2((int)length, x, 1);
}

/* Estimates the ratio of the least singular value of A C to the largest. The least comes from
 * inverse iteration on RᴴR, and the largest is replaced by an upper bound. */
static double estimate_rcond(const workspace *space) {
    const int32_t n = space->pattern->columns;
    const CS() *r = space->properties->qr->U;
    wide *y = space->vector;
    for (int32_t j = 0; j < n; j++)
        y[j] = bsv_random_uniform(bsv_estimate_key(space->properties->norm), (uint64_t)j);
    double growth = norm2(y, n);
    for (int step = 0; step < 2 * INVERSE_ITERATIONS; step++) {
        for (int32_t j = 0; j < n; j++)
            y[j] /= growth;
        if (step % 2)
            CS(_usolve)(r, y);
        else
            CS(_utsolve)(r, y);
        growth = norm2(y, n);
    }
    double widest_column = 0, widest_row = 0; /* ‖A‖₂² ≤ ‖A‖₁ ‖A‖∞ */
    memset(y, 0, (size_t)space->pattern->rows * sizeof *y);
    for (int32_t j = 0; j < n; j++) {
        double sum = 0;
        for (int32_t at = space->pattern->column_start[j]; at < space->pattern->column_start[j + 1];
             at++) {
            sum += magnitude(space->scaled[at]);
            wide *row_sum = &y[space->pattern->row[at]];
            *row_sum += magnitude(space->scaled[at]);
            widest_row = worse(widest_row, magnitude(*row_sum));
        }
        widest_column = worse(widest_column, sum);
    }
    const double frobenius = norm2(space->scaled, space->pattern->count);
    return 1 / (growth * fmin(frobenius, sqrt(widest_column * widest_row)));
}

static bsv_code factor_qr(const workspace *space, bsv_error *error) {
    const bsv_pattern *pattern = space->pattern;
    const cs_dis *shared = space->problem->analysis->cxsparse;
    const CS(s) symbolic = {shared->pinv,     shared->q,  shared->parent, shared->cp,
                            shared->leftmost, shared->m2, shared->lnz,    shared->unz};
    const CS() matrix = {pattern->count,
                         pattern->rows,
                         pattern->columns,
                         pattern->column_start,
                         pattern->row,
                         space->scaled,
                         -1};
    space->properties->qr = CS(_qr)(&matrix, &symbolic);
    return space->properties->qr ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

/* Finds C and applies it. Returns false if a column is so small that it may be rounding noise. C is
 * the identity if --rcond has set the cut-off. */
static bool scale_columns(const workspace *space) {
    const bsv_pattern *pattern = space->pattern;
    const bool scales = space->problem->options.scales_for_rank;
    for (int32_t j = 0; j < pattern->columns; j++) {
        double largest = 0;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            largest = worse(largest, magnitude(space->scaled[at]));
        if (scales && largest <= pattern->rows * DBL_EPSILON)
            return false;
        space->column_scale[j] = scales ? unit_scale(largest) : 1;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            space->scaled[at] *= space->column_scale[j];
    }
    return true;
}

/* Whether the factors of `a` can be used. The retry only asks that rcond is above the cut-off,
 * while a first try needs a margin. This QR does not sort the rows, so heavy rows cost the others
 * their digits. In double precision, a first try therefore also rejects an ill-conditioned matrix
 * with uneven rows. */
static bool is_trusted(const workspace *space, variant kind, const scalar *a) {
    const bsv_problem *problem = space->problem;
    const double rcond = estimate_rcond(space);
    if (kind == AS_RETRY)
        return rcond > problem->options.rcond;
    double most_scale = 1; /* C magnifies the noise in a column by up to this much */
    for (int32_t j = 0; j < space->pattern->columns; j++)
        most_scale = fmax(most_scale, space->column_scale[j]);
    if (rcond < BSV_CLEAR_SINGULAR_VALUE && rcond < most_scale * space->pattern->rows * DBL_EPSILON)
        return false;
    return rcond > BSV_RCOND_MARGIN * problem->options.rcond &&
           (!BSV_DOUBLE || rcond * bsv_harmless_fit_condition(true) > 1 ||
            !TYPED(bsv_has_light_row)(problem, a,
                                      ldexp(1 / space->properties->scale, -BSV_UNEVEN_BITS)));
}

static bsv_code factor(const workspace *space, variant kind, const scalar *a, bsv_error *error) {
    const bsv_pattern *pattern = space->pattern;
    matrix_properties *properties = space->properties;
    CS(_nfree)(properties->qr);
    *properties = (matrix_properties){.is_factored = true, .status = BSV_NONFINITE};
    const double largest = largest_of(a, pattern->count);
    if (!isfinite(largest))
        return BSV_SUCCESS;
    properties->scale = largest > 0 ? unit_scale(largest) : 1;
    for (int32_t at = 0; at < pattern->count; at++)
        space->scaled[at] = a[pattern->position[at]] * properties->scale;
    properties->norm = norm2(space->scaled, pattern->count);
    properties->status = kind == AS_RETRY ? BSV_SINGULAR : BSV_INACCURATE;
    if (!space->problem->analysis->cxsparse || !scale_columns(space))
        return BSV_SUCCESS;
    BSV_TRY(factor_qr(space, error));
    if (is_trusted(space, kind, a))
        properties->status = BSV_OK;
    return BSV_SUCCESS;
}

/* Replaces the right-hand side in space->other by C⁻¹ x. */
static void apply_qr(const workspace *space) {
    const cs_dis *symbolic = space->problem->analysis->cxsparse;
    const CS(n) *qr = space->properties->qr;
    const int32_t n = space->pattern->columns;
    CS(_ipvec)(symbolic->pinv, space->other, space->vector, space->pattern->rows);
    for (int32_t k = 0; k < n; k++)
        CS(_happly)(qr->L, k, qr->B[k], space->vector);
    CS(_usolve)(qr->U, space->vector);
    CS(_ipvec)(symbolic->q, space->vector, space->other, n);
}

/* Solves for one right-hand side, and writes x. Returns ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)), for
 * x as it is stored. */
static double solve_column(const workspace *space, column b, column x) {
    const bsv_pattern *pattern = space->pattern;
    const matrix_properties *properties = space->properties;
    const int32_t m = pattern->rows, n = pattern->columns;
    wide *misfit = space->vector, *y = space->other;
    double raw = 0;
    for (int32_t i = 0; i < m; i++) {
        y[i] = *entry(b, i) * properties->scale;
        raw = worse(raw, largest_part(*entry(b, i)));
    }
    apply_qr(space);
    for (int32_t i = 0; i < m; i++)
        misfit[i] = *entry(b, i) * properties->scale;
    const double given = norm2(misfit, m);
    for (int32_t j = 0; j < n; j++) {
        y[j] = *entry(x, j) = (scalar)(y[j] * space->column_scale[j]);
        const wide unknown = y[j] / space->column_scale[j];
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            misfit[pattern->row[at]] -= space->scaled[at] * unknown;
    }
    const double size = norm2(y, n);
    for (int32_t j = 0; j < n; j++) {
        y[j] = 0;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            y[j] += wide_conjugate(space->scaled[at]) * misfit[pattern->row[at]];
        y[j] /= space->column_scale[j];
    }
    return worse(relative(norm2(y, n), properties->norm * (properties->norm * size + given)),
                 underflow_error(raw, given));
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int kind, void *memory,
                         bsv_error *error) {
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    if (!problem->operands[0].is_shared || !space.properties->is_factored)
        BSV_TRY(factor(&space, (variant)kind, item->operands[0], error));
    bsv_status status = space.properties->status;
    if (!rhs_is_finite(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    for (int64_t j = 0; status == BSV_OK && j < problem->operands[1].columns; j++)
        residual = worse(residual, solve_column(&space, rhs_column(problem, item, j),
                                                solution(problem, item, j)));
    if (status == BSV_OK && !solution_is_finite(problem, item))
        status = BSV_NONFINITE;
    *(int32_t *)item->results[problem->rank_result] = problem->pattern->columns;
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

static void release(void *memory) {
    CS(_nfree)(((matrix_properties *)memory)->qr);
}

static int64_t workspace_bytes(const bsv_problem *problem, int kind) {
    (void)kind;
    bsv_arena arena = {0};
    lay_out(problem, &arena);
    return arena.used;
}

static int64_t heap_bytes(const bsv_problem *problem) {
    const double entries = problem->analysis->qr_entries + 4.0 * problem->pattern->rows;
    return bsv_mul((int64_t)entries, sizeof(wide) + sizeof(int));
}

const bsv_cpu_implementation TYPED(bsv_lstsq_sparse_qr) = {.variant = AS_FIRST_TRY,
                                                           .workspace_bytes = workspace_bytes,
                                                           .solve = solve_in,
                                                           .heap_bytes = heap_bytes,
                                                           .release = release};
const bsv_cpu_implementation TYPED(bsv_lstsq_large_retry) = {.variant = AS_RETRY,
                                                             .workspace_bytes = workspace_bytes,
                                                             .solve = solve_in,
                                                             .heap_bytes = heap_bytes,
                                                             .release = release};
