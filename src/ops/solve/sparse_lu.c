/* The CPU methods for sparse A x = b. The method `klu` factors with KLU, `superlu` with
 * SuperLU, and `dense` expands the matrix for LAPACK; all work in double precision. With diagonal
 * scales R and C that equilibrate the rows and columns, they factor R A C, estimate its condition,
 * and repeat from x = 0
 *
 *     x ← x + C (R A C)⁻¹ R (b − A x).
 *
 * Sources: Davis and Palamadai Natarajan, "Algorithm 907: KLU, a direct sparse solver for circuit
 * simulation problems", ACM Trans. Math. Software 37, 2010; for the refinement, Arioli, Demmel and
 * Duff, "Solving sparse linear systems with sparse backward error", SIAM J. Matrix Anal. Appl. 10,
 * 1989.
 *
 * A matrix whose values may make it singular or ill-conditioned is left to the retry, so that its
 * status is the same with every method. */
#include "cpu/typed/lapack.h"
#include "linalg/cpu/condition.h"
#include "linalg/cpu/sparse_system.h"
#include "linalg/system.h"
#include "sparse/lu.h"

typedef enum { BY_KLU, BY_SUPERLU, BY_DENSE_LU } variant;

/* What scaling and factoring found out about one matrix. It is kept from item to item if the items
 * share the matrix. */
typedef struct {
    bool is_factored;
    bsv_status status;
    bsv_lu lu;
    double rcond;
    double least_scale;             /* the least entry of R, which scales A as a whole */
    double plain_norm, scaled_norm; /* least_scale·‖A‖∞, and ‖R A‖∞ */
    double norm1;                   /* ‖R A C‖₁ */
} matrix_properties;
_Static_assert(sizeof(matrix_properties) <= BSV_ALIGNMENT,
               "it must fit the part that starts as zeros");

typedef struct {
    const bsv_problem *problem;
    const bsv_pattern *pattern;
    variant variant;
    const scalar *a; /* the item's stored entries, by rows */
    matrix_properties *properties;
    double *row_scale, *column_scale; /* R and C */
    wide *scaled;                     /* R A C, by columns */
    wide *vector, *misfit;
    wide *dense; /* the factors, with BY_DENSE_LU */
    lapack_int *pivots;
} workspace;

static workspace lay_out(const bsv_problem *problem, variant kind, bsv_arena *arena) {
    const int64_t n = problem->pattern->rows;
    workspace space = {.problem = problem, .pattern = problem->pattern, .variant = kind};
    space.properties = bsv_arena_take(arena, 1, sizeof(matrix_properties));
    space.row_scale = bsv_arena_take(arena, n, sizeof(double));
    space.column_scale = bsv_arena_take(arena, n, sizeof(double));
    space.scaled = bsv_arena_take(arena, problem->pattern->count, sizeof(wide));
    space.vector = bsv_arena_take(arena, n, sizeof(wide));
    space.misfit = bsv_arena_take(arena, n, sizeof(wide));
    space.dense = bsv_arena_take(arena, kind == BY_DENSE_LU ? n * n : 0, sizeof(wide));
    space.pivots = bsv_arena_take(arena, n, sizeof(lapack_int));
    return space;
}

/* Finds R, C, R A C and the norms. */
static void equilibrate(const workspace *space) {
    const bsv_pattern *pattern = space->pattern;
    matrix_properties *properties = space->properties;
    properties->least_scale = unit_scale(largest_of(space->a, pattern->count));
    for (int32_t i = 0; i < pattern->rows; i++) {
        const scalar *row = space->a + pattern->row_start[i];
        const int32_t length = pattern->row_start[i + 1] - pattern->row_start[i];
        const double scale = space->row_scale[i] = unit_scale(largest_of(row, length));
        double sum = 0;
        for (int32_t at = 0; at < length; at++)
            sum += magnitude(row[at] * scale);
        properties->scaled_norm = worse(properties->scaled_norm, sum);
        properties->plain_norm =
            worse(properties->plain_norm, sum * (properties->least_scale / scale));
    }
    for (int32_t j = 0; j < pattern->columns; j++) {
        double largest = 0, sum = 0;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++) {
            space->scaled[at] =
                space->a[pattern->position[at]] * space->row_scale[pattern->row[at]];
            largest = worse(largest, largest_part((scalar)space->scaled[at]));
        }
        space->column_scale[j] = unit_scale(largest);
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++) {
            space->scaled[at] *= space->column_scale[j];
            sum += magnitude(space->scaled[at]);
        }
        properties->norm1 = worse(properties->norm1, sum);
    }
}

static bool factor_dense(const workspace *space) {
    const lapack_int n = space->pattern->rows;
    expand(space->pattern, space->scaled, space->dense);
    return LAPACK_WIDE(getrf)(LAPACK_COL_MAJOR, n, n, space->dense, n, space->pivots) == 0;
}

/* Multiplies `vector` by the inverse of R A C, or of its adjoint, in place. `context` is the
 * workspace. */
static void divide_vector(const void *context, bool adjoint, void *vector) {
    const workspace *space = context;
    const lapack_int n = space->pattern->rows;
    if (space->variant != BY_DENSE_LU) {
        bsv_lu_solve(space->problem->analysis, &space->properties->lu, adjoint, vector);
        return;
    }
    LAPACK_WIDE(getrs)
    (LAPACK_COL_MAJOR, adjoint ? 'C' : 'N', n, 1, space->dense, n, space->pivots, vector, n);
}

/* Estimates the rcond of R A C from the largest column of its inverse that a search finds. Unstable
 * pivots could hide a singularity, so that column is multiplied by the matrix again, and the result
 * is 0 if the product is far from the column of I. */
static double estimate_rcond(const workspace *space) {
    const bsv_pattern *pattern = space->pattern;
    const int32_t n = pattern->rows;
    const double norm1 = space->properties->norm1;
    wide *y = space->vector;
    const bsv_inverse_column largest = WIDE(bsv_largest_inverse_column)(
        (bsv_inverse){divide_vector, space, n}, bsv_estimate_key(norm1), 1, y);
    for (int32_t i = 0; i < n; i++)
        space->misfit[i] = i == largest.index;
    for (int32_t j = 0; j < n; j++)
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            space->misfit[pattern->row[at]] -= space->scaled[at] * y[j];
    double misfit = 0;
    for (int32_t i = 0; i < n; i++)
        misfit += magnitude(space->misfit[i]);
    return misfit < BSV_SINGULAR_MISFIT ? bsv_rcond_of(norm1, largest.norm1) : 0;
}

/* Scales and factors the matrix, and sets its properties. Each status is set before the test that
 * would leave it standing. */
static bsv_code factor(const workspace *space, bsv_error *error) {
    const bsv_problem *problem = space->problem;
    matrix_properties *properties = space->properties;
    bsv_lu_free(&properties->lu);
    *properties = (matrix_properties){.is_factored = true, .status = BSV_NONFINITE};
    if (!isfinite(largest_of(space->a, space->pattern->count)))
        return BSV_SUCCESS;
    properties->status = BSV_SINGULAR;
    if (!bsv_has_full_column_rank(problem->analysis))
        return BSV_SUCCESS;
    properties->status = BSV_INACCURATE;
    equilibrate(space);
    const bsv_lu_kind kind = {space->variant == BY_SUPERLU, BSV_COMPLEX, BSV_USUAL_PIVOTING};
    if (space->variant != BY_DENSE_LU)
        BSV_TRY(bsv_lu_factor(problem->analysis, kind, space->scaled, &properties->lu, error));
    if (space->variant == BY_DENSE_LU ? !factor_dense(space) : !properties->lu.numeric)
        return BSV_SUCCESS;
    properties->rcond = problem->options.no_check ? 1 : estimate_rcond(space);
    if (properties->rcond >= bsv_retry_rcond(problem))
        properties->status = BSV_OK;
    return BSV_SUCCESS;
}

typedef struct {
    double normwise, componentwise;
} errors;

/* Returns the backward errors of x, and leaves R (b − A x) in space->vector. docs/sparse.md gives
 * the formulas. */
static errors backward_error(const workspace *space, column b, column x) {
    const bsv_pattern *pattern = space->pattern;
    const matrix_properties *properties = space->properties;
    double plain = 0, scaled = 0, plain_b = 0, scaled_b = 0, raw_b = 0, size = 0, componentwise = 0;
    for (int32_t i = 0; i < pattern->rows; i++) {
        const double scale = space->row_scale[i], back = properties->least_scale / scale;
        wide sum = *entry(b, i) * scale;
        const double given = magnitude(sum);
        double bound = given + REAL_MIN;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            const wide term = space->a[at] * scale * *entry(x, pattern->column[at]);
            sum -= term;
            bound += magnitude(term);
        }
        componentwise = worse(componentwise, magnitude(sum) / bound);
        raw_b = worse(raw_b, largest_part(*entry(b, i)));
        space->vector[i] = sum;
        scaled = worse(scaled, magnitude(sum));
        plain = worse(plain, magnitude(sum) * back);
        scaled_b = worse(scaled_b, given);
        plain_b = worse(plain_b, given * back);
        size = worse(size, magnitude(*entry(x, i)));
    }
    const double normwise = worse(relative(plain, properties->plain_norm * size + plain_b),
                                  relative(scaled, properties->scaled_norm * size + scaled_b));
    return (errors){worse(normwise, underflow_error(raw_b, scaled_b)), componentwise};
}

/* Solves for one right-hand side, and refines x until its componentwise error is small or stops
 * halving. Returns the residual, or infinity if the componentwise error stays above its limit. */
static double solve_and_refine(const workspace *space, column b, column x) {
    const int32_t n = space->pattern->rows;
    for (int32_t i = 0; i < n; i++) {
        space->vector[i] = *entry(b, i) * space->row_scale[i];
        *entry(x, i) = 0;
    }
    errors error = {.componentwise = INFINITY};
    for (int step = 0; step <= BSV_MAX_REFINEMENTS; step++) {
        divide_vector(space, false, space->vector);
        for (int32_t j = 0; j < n; j++)
            *entry(x, j) = (scalar)(*entry(x, j) + space->vector[j] * space->column_scale[j]);
        const double before = error.componentwise;
        error = backward_error(space, b, x);
        if (!(error.componentwise > BSV_REFINED_EPSILONS * REAL_EPSILON &&
              error.componentwise < before / 2))
            break;
    }
    const double limit = bsv_sparse_componentwise_limit(space->problem);
    return error.componentwise <= limit ? error.normwise : INFINITY;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int kind, void *memory,
                         bsv_error *error) {
    bsv_arena arena = bsv_arena_at(memory);
    workspace space = lay_out(problem, (variant)kind, &arena);
    space.a = item->operands[0];
    if (!problem->operands[0].is_shared || !space.properties->is_factored)
        BSV_TRY(factor(&space, error));
    bsv_status status = space.properties->status;
    if (!rhs_is_finite(problem, item))
        status = BSV_NONFINITE;

    double residual = 0;
    for (int64_t j = 0; status == BSV_OK && j < problem->operands[1].columns; j++)
        residual = worse(residual, solve_and_refine(&space, rhs_column(problem, item, j),
                                                    solution(problem, item, j)));
    bsv_store_rcond(problem, item, space.properties->rcond);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

static void release(void *memory) {
    bsv_lu_free(&((matrix_properties *)memory)->lu);
}

static int64_t workspace_bytes(const bsv_problem *problem, int kind) {
    bsv_arena arena = {0};
    lay_out(problem, (variant)kind, &arena);
    return arena.used;
}

static int64_t klu_bytes(const bsv_problem *problem) {
    return bsv_lu_bytes(problem->analysis, false, BSV_COMPLEX);
}

static int64_t superlu_bytes(const bsv_problem *problem) {
    return bsv_lu_bytes(problem->analysis, true, BSV_COMPLEX);
}

const bsv_cpu_implementation TYPED(bsv_solve_superlu) = {.variant = BY_SUPERLU,
                                                         .workspace_bytes = workspace_bytes,
                                                         .solve = solve_in,
                                                         .heap_bytes = superlu_bytes,
                                                         .release = release};
const bsv_cpu_implementation TYPED(bsv_solve_klu) = {.variant = BY_KLU,
                                                     .needs_no_blas = true,
                                                     .workspace_bytes = workspace_bytes,
                                                     .solve = solve_in,
                                                     .heap_bytes = klu_bytes,
                                                     .release = release};
const bsv_cpu_implementation TYPED(bsv_solve_expanded) = {
    .variant = BY_DENSE_LU, .workspace_bytes = workspace_bytes, .solve = solve_in};
