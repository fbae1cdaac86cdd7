/* svd and dense least squares through LAPACK's SVD. A is scaled as a whole. */
#include <string.h>

#include "cpu/typed/dense_steps.h"
#include "cpu/typed/grading.h"
#include "cpu/typed/singular_values.h"
#include "cpu/typed/svd_parts.h"
#include "ops/factors.h"
#include "ops/system.h"

#define STEPS TYPED(bsv_svd_steps)

/* Kept from item to item where they share the matrix. */
typedef struct {
    bool is_factored;
    bsv_status status;
    real scale;
    double norm; /* Frobenius's, of the scaled matrix */
} matrix_facts;

typedef struct {
    const bsv_problem *problem;
    int64_t m, n, least, sides;
    matrix_facts *facts;
    bsv_svd_workspace svd;
    scalar *scaled;
    scalar *b, *x, *scratch; /* for least squares */
} workspace;

static workspace carve(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    workspace space = {problem, m, n, bsv_min(m, n), .sides = problem->operands[1].columns};
    space.facts = bsv_arena_take(arena, 1, sizeof(matrix_facts));
    space.scaled = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    space.b = bsv_arena_take(arena, bsv_mul(m, space.sides), sizeof(scalar));
    space.x = bsv_arena_take(arena, bsv_mul(n, space.sides), sizeof(scalar));
    space.scratch = bsv_arena_take(arena, bsv_mul(n, space.sides), sizeof(scalar));
    space.svd = STEPS.carve(m, n, !problem->options.values_only, false, arena);
    return space;
}

static void factor(const workspace *space, const scalar *a) {
    const int64_t count = space->m * space->n;
    const double largest = largest_of(a, count);
    *space->facts = (matrix_facts){.is_factored = true, .status = BSV_NONFINITE};
    if (!isfinite(largest))
        return;
    space->facts->scale = largest > 0 ? unit_scale(largest) : 1;
    load_matrix(space->problem, space->m, space->n, a, space->facts->scale, space->scaled);
    memcpy(space->svd.matrix, space->scaled, (size_t)count * sizeof(scalar));
    space->facts->norm = frobenius_norm(count, space->scaled);
    space->facts->status = STEPS.decompose(&space->svd) ? BSV_OK : BSV_NO_CONVERGENCE;
}

static bsv_status store_values(const workspace *space, real *stored) {
    real *values = space->svd.values;
    for (int64_t k = 0; k < space->least; k++) {
        if (!isfinite(values[k]))
            return BSV_NO_CONVERGENCE;
        stored[k] = (real)fabs((double)values[k]) / space->facts->scale; /* LAPACK can give −0 */
        values[k] = stored[k] * space->facts->scale; /* so that the check sees any underflow */
    }
    return isfinite(stored[0]) ? BSV_OK : BSV_NONFINITE;
}

static bool may_have_lost_a_value(const workspace *space, const scalar *a) {
    const real *values = space->svd.values;
    return values[space->least - 1] < bsv_small_value(BSV_DOUBLE) * values[0] &&
           TYPED(bsv_has_light_line)(
               space->problem, a, ldexp(1.0 / space->facts->scale, -bsv_graded_bits(BSV_DOUBLE)));
}

static bsv_code solve_svd(const bsv_problem *problem, const bsv_batch *item, int variant,
                          void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = carve(problem, &arena);
    factor(&space, item->operands[0]);
    bsv_status status = space.facts->status;
    if (status == BSV_OK && may_have_lost_a_value(&space, item->operands[0]))
        status = BSV_INACCURATE;
    if (status == BSV_OK)
        status = store_values(&space, item->results[BSV_SVD_S]);
    const bsv_svd_parts parts = {space.m, space.n, space.svd.values,
                                 space.svd.vectors ? space.svd.u : NULL, space.svd.vh};
    if (status == BSV_OK && parts.u) {
        TYPED(bsv_turn_singular_vectors)(problem, &parts);
        store_matrix(problem, space.m, space.least, parts.u, item->results[BSV_SVD_U]);
        store_matrix(problem, space.least, space.n, parts.vh, item->results[BSV_SVD_VH]);
    }
    const bool checks = status == BSV_OK && item->residual;
    bsv_conclude(problem, item, status,
                 checks ? TYPED(bsv_svd_residual)(&parts, space.scaled, space.svd.matrix) : 0);
    return BSV_SUCCESS;
}

typedef struct {
    double residual;     /* ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)) */
    double misfit_share; /* see ops/doubt.h */
} fit_errors;

/* The worst over the columns. It uses up b. */
static fit_errors errors_of(const workspace *space, const bsv_batch *item) {
    const int64_t m = space->m, n = space->n;
    const double norm = space->facts->norm, largest = *(const real *)space->svd.values;
    fit_errors errors = {sides_underflow(space->problem, item, space->b), 0};
    for (int64_t j = 0; j < space->sides; j++) {
        scalar *b = space->b + j * m, *x = space->x + j * n;
        const double size = frobenius_norm(n, x),
                     bound = norm * (norm * size + frobenius_norm(m, b));
        multiply(CblasNoTrans, CblasNoTrans, m, 1, n, space->scaled, x, 1, b);
        multiply(CblasConjTrans, CblasNoTrans, n, 1, m, space->scaled, b, 0, space->scratch);
        errors.residual =
            worse(errors.residual, relative(frobenius_norm(n, space->scratch), bound));
        if (!BSV_DOUBLE)
            errors.misfit_share =
                worse(errors.misfit_share, bsv_misfit_share(frobenius_norm(m, b), largest, size));
    }
    return errors;
}

static bsv_status check_fit(const workspace *space, const bsv_batch *item, int rank,
                            double *residual) {
    const bsv_problem *problem = space->problem;
    const real *values = space->svd.values;
    const double condition = rank > 0 ? (double)values[0] / values[rank - 1] : 1;
    const bool may_be_by_scale = condition > bsv_harmless_fit_condition(BSV_DOUBLE) ||
                                 (rank < space->least && problem->options.scales_for_rank);
    if (may_be_by_scale &&
        TYPED(bsv_has_light_line)(problem, item->operands[0],
                                  ldexp(1.0 / space->facts->scale, -BSV_UNEVEN_BITS)))
        return BSV_INACCURATE;
    fit_errors errors = {0};
    if (item->residual || (!BSV_DOUBLE && rank < space->m &&
                           bsv_single_fit_is_doubtful(condition, BSV_MOST_MISFIT_SHARE)))
        errors = errors_of(space, item);
    if (rank == space->m) /* any misfit is then rounding */
        errors.misfit_share = 0;
    *residual = item->residual ? errors.residual : 0;
    return !BSV_DOUBLE && bsv_single_fit_is_doubtful(condition, errors.misfit_share)
               ? BSV_INACCURATE
               : BSV_OK;
}

static bsv_code solve_lstsq(const bsv_problem *problem, const bsv_batch *item, int variant,
                            void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const workspace space = carve(problem, &arena);
    if (!problem->operands[0].is_shared || !space.facts->is_factored)
        factor(&space, item->operands[0]);
    bsv_status status = space.facts->status;
    if (!sides_are_finite(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    if (status == BSV_OK) {
        const int rank = *(int32_t *)item->results[BSV_LSTSQ_RANK] =
            STEPS.rank(&space.svd, problem->options.rcond);
        load_matrix(problem, space.m, space.sides, item->operands[1], space.facts->scale, space.b);
        STEPS.apply_inverse(&space.svd, rank, (int)space.sides, space.b, space.x, space.scratch);
        store_matrix(problem, space.n, space.sides, space.x, item->results[BSV_SYSTEM_X]);
        /* Scaling b with A can overflow too, so only the retry calls x non-finite. */
        status = isfinite(largest_of(space.x, space.n * space.sides))
                     ? check_fit(&space, item, rank, &residual)
                     : BSV_INACCURATE;
    }
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    carve(problem, &arena);
    return arena.used;
}

const bsv_cpu_method TYPED(bsv_cpu_svd_lapack) = {.workspace_bytes = workspace_bytes,
                                                  .solve = solve_svd};
const bsv_cpu_method TYPED(bsv_cpu_dense_lstsq_lapack) = {.workspace_bytes = workspace_bytes,
                                                          .solve = solve_lstsq};
