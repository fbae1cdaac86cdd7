/* The retry of lstsq, for a dense matrix or an expanded sparse one. It is also the sparse method
 * `dense`. linalg/wide/rank.h finds the rank and x = A⁺ b in double precision. For a tall matrix of
 * full rank, x and the misfit r are then refined together as the solution of
 *
 *     r + A x = b,   Aᴴ r = 0.
 *
 * Source: Björck, "Iterative refinement of linear least squares solutions I", BIT 7, 1967. */
#include <string.h>

#include "linalg/system.h"
#include "linalg/wide/exact_sum.h"
#include "linalg/wide/rank.h"

/* What scaling and factoring found out about one matrix. It is kept from item to item if the items
 * share the matrix. */
typedef struct {
    bool is_factored;
    bsv_status status;
    int rank, power; /* the matrix is A·2^power */
    double norm;     /* the Frobenius norm of that matrix */
} matrix_properties;

typedef struct {
    const bsv_problem *problem;
    int64_t m, n;
    matrix_properties *properties;
    bsv_rank_factors factors;
    scalar *b, *gradient;
    scalar *refined, *misfit, *f; /* for refinement: x, r, and b − r − A x */
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    workspace space = {problem, problem->operands[0].rows, .n = problem->operands[0].columns};
    space.properties = bsv_arena_take(arena, 1, sizeof *space.properties);
    space.factors = TYPED(bsv_rank_lay_out)(problem, arena);
    space.b = bsv_arena_take(arena, space.m, sizeof(scalar));
    space.gradient = bsv_arena_take(arena, space.n, sizeof(scalar));
    space.refined = bsv_arena_take(arena, space.n, sizeof(scalar));
    space.misfit = bsv_arena_take(arena, space.m, sizeof(scalar));
    space.f = bsv_arena_take(arena, space.m, sizeof(scalar));
    return space;
}

/* Scales and factors the item's matrix, and sets its properties. */
static void factor(const workspace *space, const bsv_batch *item) {
    const bsv_rank_factors *factors = &space->factors;
    const int64_t count = space->m * space->n;
    matrix_properties *properties = space->properties;
    *properties = (matrix_properties){.is_factored = true, .status = BSV_NONFINITE};
    if (!TYPED(bsv_rank_load)(factors, item, &properties->power))
        return;
    properties->norm = frobenius_norm(count, factors->matrix);
    properties->rank = TYPED(bsv_rank_factor)(factors);
    properties->status = properties->rank >= 0 ? BSV_OK : BSV_NO_CONVERGENCE;
}

/* Returns ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)), and overwrites space->b. In a sweep, a part of A
 * whose terms have cancelled may have been dropped from the rank, so there the outer ‖A‖ is the
 * norm of the sizes of the terms. */
static double residual_of(const workspace *space, const scalar *x) {
    const int64_t m = space->m, n = space->n;
    const scalar *w = space->factors.matrix, *terms = space->factors.terms;
    const double norm = space->properties->norm;
    const double bound = (terms ? frobenius_norm(m * n, terms) : norm) *
                         (norm * frobenius_norm(n, x) + frobenius_norm(m, space->b));
    multiply(m < n ? CblasConjTrans : CblasNoTrans, CblasNoTrans, m, 1, n, w, x, 1, space->b);
    multiply(m < n ? CblasNoTrans : CblasConjTrans, CblasNoTrans, n, 1, m, w, space->b, 0,
             space->gradient);
    return relative(frobenius_norm(n, space->gradient), bound);
}

/* Sets f to b − r − A x, and the gradient to −C Aᴴ r, where C is the scale of the columns. Each sum
 * is accumulated in twice the precision, and rounded once. */
static void find_exact_errors(const workspace *space) {
    const scalar *a = space->factors.matrix;
    for (int64_t i = 0; i < space->m; i++) {
        scalar high = space->b[i], low = 0;
        subtract_product(1, space->misfit[i], &high, &low);
        for (int64_t j = 0; j < space->n; j++)
            subtract_product(a[i + j * space->m], space->refined[j], &high, &low);
        space->f[i] = high + low;
    }
    for (int64_t j = 0; j < space->n; j++) {
        scalar high = 0, low = 0;
        for (int64_t i = 0; i < space->m; i++)
            subtract_product(conjugate(a[i + j * space->m]), space->misfit[i], &high, &low);
        space->gradient[j] = (high + low) * space->factors.column_scale[j];
    }
}

/* Refines x for a tall matrix of full rank. If the misfit r is large, as with heavy rows that
 * disagree, the error of QR grows with the square of the condition number. Refining x and r
 * together removes that error. `x` becomes the iterate whose step was smallest, and is left
 * unchanged if no step is below 2⁻⁷ of the iterate. */
static void refine(const workspace *space, scalar *x) {
    enum { MOST_STEPS = 10 };
    const double *scale = space->factors.column_scale;
    memset(space->refined, 0, (size_t)space->n * sizeof(scalar));
    memset(space->misfit, 0, (size_t)space->m * sizeof(scalar));
    double least_change = 0x1p-7;
    for (int step = 0; step < MOST_STEPS && least_change > 0x1p-40; step++) {
        find_exact_errors(space);
        TYPED(bsv_sorted_qr_solve_augmented)(&space->factors.f, space->f, space->gradient);
        double size = 0;
        for (int64_t i = 0; i < space->m; i++)
            space->misfit[i] += space->f[i];
        for (int64_t j = 0; j < space->n; j++) {
            space->refined[j] += space->gradient[j] * scale[j];
            size = worse(size, largest_part(space->refined[j]) / scale[j]);
        }
        const double change = relative(largest_of(space->gradient, space->n), size);
        if (change < least_change) {
            least_change = change;
            memcpy(x, space->refined, (size_t)space->n * sizeof *x);
        }
    }
}

/* Solves for the right-hand side with index `rhs`, stores x, and raises `*residual` to its residual
 * if that is computed. Returns whether x is finite as it is stored. */
static bool solve_rhs(const workspace *space, const bsv_batch *item, int64_t rhs,
                      double *residual) {
    const bsv_problem *problem = space->problem;
    const int64_t m = space->m, n = space->n, rhs_count = problem->operands[1].columns;
    const strides in_b = strides_of(problem, m, rhs_count),
                  in_x = strides_of(problem, n, rhs_count);
    scalar *x = space->factors.vector;
    for (int64_t i = 0; i < m; i++)
        space->b[i] = stored_at(problem, item->operands[1], i * in_b.row + rhs * in_b.column);
    const int unit = unit_power(largest_of(space->b, m)), power = space->properties->power - unit;
    shift_all(m, space->b, unit);
    memcpy(x, space->b, (size_t)m * sizeof *x);
    TYPED(bsv_rank_solve)(&space->factors, space->properties->rank, m < n);
    if (m > n && space->properties->rank == n)
        refine(space, x);
    for (int64_t j = 0; j < n; j++) {
        const scalar as_stored = store_at(problem, item->results[BSV_SYSTEM_X],
                                          j * in_x.row + rhs * in_x.column, shifted(x[j], power));
        x[j] = shifted(as_stored, -power); /* so that the check sees the rounding */
    }
    if (!isfinite(largest_of(x, n)))
        return false;
    if (item->residual || problem->pattern)
        *residual = worse(*residual, residual_of(space, x));
    return true;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    if (!problem->operands[0].is_shared || !space.properties->is_factored)
        factor(&space, item);
    bsv_status status = space.properties->status;
    if (!TYPED(bsv_has_finite_rhs)(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    for (int64_t rhs = 0; status == BSV_OK && rhs < problem->operands[1].columns; rhs++)
        if (!solve_rhs(&space, item, rhs, &residual))
            status = BSV_NONFINITE;
    *(int32_t *)item->results[problem->rank_result] = space.properties->rank;
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_lstsq_retry) = {
    .workspace_bytes = workspace_bytes, .solve = solve_in, .takes_term_sizes = true};
