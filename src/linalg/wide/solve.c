/* The retry of solve and inv, dense or sparse. Each column of x is improved by iterative
 * refinement,
 *
 *     r = b − A x,    x ← x + A⁻¹ r,
 *
 * until all its entries have settled. If the matrix is ill-conditioned, r is computed in twice the
 * working precision, so that x is accurate even near the limit of rcond (Demmel and others, "Error
 * bounds from extra-precise iterative refinement", ACM Trans. Math. Software 32, 2006). */
#include <limits.h>
#include <string.h>

#include "linalg/system.h"
#include "linalg/wide/system.h"

enum { MOST_REFINEMENTS = 12 };
/* Below this rcond, a residual in double precision would leave a noticeable error in x. */
#define EXACT_BELOW_RCOND 0x1p-10

typedef struct {
    bsv_system system;
    int32_t n;
    int64_t rhs_count;
    /* b is R b and y is C⁻¹ x, both times the same power of two. `rest` is b − (R A C) y. */
    scalar *b, *y, *rest;
    double *row_sums; /* of |A|, with each row equilibrated */
} workspace;

static workspace lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t n = problem->operands[0].rows;
    workspace space = {TYPED(bsv_system_lay_out)(problem, problem->options.assume, arena),
                       (int32_t)n,
                       .rhs_count = problem->operands[problem->operand_count - 1].columns};
    space.b = bsv_arena_take(arena, n, sizeof(scalar));
    space.y = bsv_arena_take(arena, n, sizeof(scalar));
    space.rest = bsv_arena_take(arena, n, sizeof(scalar));
    space.row_sums = bsv_arena_take(arena, n, sizeof(double));
    return space;
}

/* The index of entry (i, rhs) in a stored b or x. */
static int64_t place_of(const workspace *space, int64_t i, int64_t rhs) {
    const strides at = strides_of(space->system.problem, space->n, space->rhs_count);
    return i * at.row + rhs * at.column;
}

/* Sets `b` to column `rhs` of R b, or of R I for an inverse, times the power of two that takes its
 * largest entry into [1, 2). Returns the exponent of that power. */
static int load_rhs(const workspace *space, const bsv_batch *item, int64_t rhs) {
    const bsv_system *system = &space->system;
    int power = INT_MAX;
    for (int32_t i = 0; i < space->n; i++) {
        space->b[i] = system->problem->operand_count > 1
                          ? stored_at(system->problem, item->operands[1], place_of(space, i, rhs))
                          : i == rhs;
        if (space->b[i] != 0)
            power =
                (int)bsv_min(power, unit_power(largest_part(space->b[i])) - system->row_power[i]);
    }
    power = power == INT_MAX ? 0 : power;
    for (int32_t i = 0; i < space->n; i++)
        space->b[i] = shifted(space->b[i], system->row_power[i] + power);
    return power;
}

static void find_misfit(const workspace *space, bool is_exact) {
    memcpy(space->rest, space->b, (size_t)space->n * sizeof(scalar));
    TYPED(bsv_system_subtract)(&space->system, space->y, is_exact, space->rest);
}

/* Solves for `y`. Refinement also ends when a correction is more than half of the one before. */
static void solve_and_refine(const workspace *space, bool is_exact) {
    const double epsilon = bsv_type_epsilon(space->system.problem->type);
    memcpy(space->y, space->b, (size_t)space->n * sizeof(scalar));
    TYPED(bsv_system_divide)(&space->system, false, 1, space->y);
    double last_change = INFINITY;
    for (int step = 0; step < MOST_REFINEMENTS; step++) {
        find_misfit(space, is_exact);
        TYPED(bsv_system_divide)(&space->system, false, 1, space->rest);
        const double change = largest_of(space->rest, space->n);
        if (!(change < last_change))
            return;
        bool has_settled = true;
        for (int32_t j = 0; j < space->n; j++) {
            space->y[j] += space->rest[j];
            has_settled &= largest_part(space->rest[j]) <= epsilon * largest_part(space->y[j]);
        }
        if (has_settled || change > last_change / 2)
            return;
        last_change = change;
    }
}

/* Whether the unscaled A is exactly Hermitian. */
static bool is_exactly_hermitian(const bsv_system *system) {
    const int64_t n = system->columns.n;
    const int *rows = system->row_power, *columns = system->column_power;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++)
            if (shifted(system->matrix[i + j * n], -rows[i] - columns[j]) !=
                conjugate(shifted(system->matrix[j + i * n], -rows[j] - columns[i])))
                return false;
    return true;
}

static void average_with_adjoint(const workspace *space, void *inverse) {
    const bsv_problem *problem = space->system.problem;
    for (int64_t j = 0; j < space->n; j++)
        for (int64_t i = j; i < space->n; i++) {
            const int64_t own = place_of(space, i, j), mirror = place_of(space, j, i);
            const scalar mean = stored_at(problem, inverse, own) / 2 +
                                conjugate(stored_at(problem, inverse, mirror)) / 2;
            store_at(problem, inverse, mirror, conjugate(mean));
            store_at(problem, inverse, own, mean);
        }
}

/* Solves for every right-hand side and stores x. Returns the item's status. */
static bsv_status solve_rhs(const workspace *space, const bsv_batch *item) {
    const bsv_system *system = &space->system;
    const bsv_problem *problem = system->problem;
    /* The mean of an inverse and its adjoint has a small residual only if both are accurate. */
    const bool is_hermitian = problem->operand_count == 1 && is_exactly_hermitian(system);
    const bool is_exact =
        system->properties->is_rescued ||
        (!is_single(problem) && (is_hermitian || system->properties->rcond < EXACT_BELOW_RCOND));
    bool stays_finite = true, is_swamped = false;
    for (int64_t rhs = 0; rhs < space->rhs_count; rhs++) {
        const int power = load_rhs(space, item, rhs);
        solve_and_refine(space, is_exact);
        is_swamped |= TYPED(bsv_system_swamps)(system, system->column_power, space->y,
                                               DBL_EPSILON * DBL_EPSILON);
        for (int32_t j = 0; j < space->n; j++)
            stays_finite &=
                is_finite(store_at(problem, item->results[BSV_SYSTEM_X], place_of(space, j, rhs),
                                   shifted(space->y[j], system->column_power[j] - power)));
    }
    if (is_hermitian)
        average_with_adjoint(space, item->results[BSV_SYSTEM_X]);
    if (!stays_finite)
        return BSV_NONFINITE;
    return is_swamped ? BSV_ILL_CONDITIONED : system->properties->status;
}

static void sum_rows(const workspace *space) {
    const bsv_system *system = &space->system;
    const bsv_columns columns = system->columns;
    memset(space->row_sums, 0, (size_t)space->n * sizeof *space->row_sums);
    for (int32_t j = 0; j < space->n; j++)
        for (int64_t at = bsv_column_start(columns, j); at < bsv_column_start(columns, j + 1);
             at++) {
            const int32_t i = bsv_row_at(columns, j, at);
            const int power =
                system->first_powers[i] - system->row_power[i] - system->column_power[j];
            space->row_sums[i] += ldexp(magnitude(system->matrix[at]), power);
        }
}

/* Returns ‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞), with the rows equilibrated if `scales_rows` is set, and
 * otherwise all scaled alike. `power` is what load_rhs returned, and `size` is ‖x‖∞. */
static double backward_error(const workspace *space, bool scales_rows, int power, double size) {
    const bsv_system *system = &space->system;
    int least_power = INT_MAX;
    for (int32_t i = 0; i < space->n; i++)
        least_power = (int)bsv_min(least_power, system->first_powers[i]);
    double misfit = 0, norm = 0, given = 0;
    for (int32_t i = 0; i < space->n; i++) {
        const int wanted = scales_rows ? system->first_powers[i] : least_power;
        const int back = wanted - system->row_power[i] - power;
        misfit = worse(misfit, ldexp(magnitude(space->rest[i]), back));
        given = worse(given, ldexp(magnitude(space->b[i]), back));
        norm = worse(norm, ldexp(space->row_sums[i], wanted - system->first_powers[i]));
    }
    /* If a nonzero right-hand side underflows here, its x is too small for the type. */
    if (given == 0 && size == 0)
        return largest_of(space->b, space->n) > 0;
    return relative(misfit, norm * size + given);
}

static double residual_of(const workspace *space, const bsv_batch *item) {
    const bsv_system *system = &space->system;
    double residual = 0;
    sum_rows(space);
    for (int64_t rhs = 0; rhs < space->rhs_count; rhs++) {
        const int power = load_rhs(space, item, rhs);
        double size = 0;
        for (int32_t j = 0; j < space->n; j++) {
            const scalar x =
                stored_at(system->problem, item->results[BSV_SYSTEM_X], place_of(space, j, rhs));
            size = worse(size, magnitude(x));
            space->y[j] = shifted(x, power - system->column_power[j]);
        }
        find_misfit(space, false);
        residual = worse(residual, backward_error(space, false, power, size));
        residual = worse(residual, backward_error(space, true, power, size));
    }
    return residual;
}

/* Returns log det A from the factor F of R A R = F Fᴴ. Sparse pivots are the squares of its
 * diagonal. */
static double logdet_of(const bsv_system *system) {
    const int64_t n = system->columns.n;
    double sum = 0;
    for (int32_t i = 0; i < n; i++)
        sum += system->columns.pattern
                   ? log(real_part(TYPED(bsv_system_pivot)(system, i))) -
                         2 * M_LN2 * system->row_power[i]
                   : 2 * log(ldexp(real_part(system->factors[i + i * n]), -system->row_power[i]));
    return sum;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = lay_out(problem, &arena);
    BSV_TRY(TYPED(bsv_system_assess)(&space.system, item, error));
    bsv_status status = space.system.properties->status;
    if (!TYPED(bsv_has_finite_rhs)(problem, item))
        status = BSV_NONFINITE;
    if (bsv_keeps_results(problem, status))
        status = solve_rhs(&space, item);
    if (bsv_keeps_results(problem, status) && problem->options.with_logdet)
        store_real_at(problem, item->results[BSV_SYSTEM_LOGDET], 0, logdet_of(&space.system));
    const bool checks = bsv_keeps_results(problem, status) && (item->residual || problem->pattern);
    bsv_store_rcond(problem, item, rcond_for(&space.system, status));
    bsv_conclude(problem, item, status, checks ? residual_of(&space, item) : 0);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_system_retry) = {.workspace_bytes = workspace_bytes,
                                                        .solve = solve_in,
                                                        .heap_bytes = TYPED(bsv_system_heap_bytes),
                                                        .release = TYPED(bsv_system_release),
                                                        .takes_term_sizes = true};
