/* The method `lapack` of lstsq. With the singular value decomposition cut to the rank of A,
 *
 *     A = U S Vᴴ,   x = V S⁻¹ Uᴴ b.
 *
 * Source: Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 5.5. */
#include <string.h>

#include "linalg/cpu/dense.h"
#include "linalg/cpu/grading.h"
#include "linalg/cpu/scaled_svd.h"
#include "linalg/system.h"

typedef struct {
    double residual;     /* ‖Aᴴ(b − A x)‖ / (‖A‖ (‖A‖ ‖x‖ + ‖b‖)) */
    double misfit_share; /* about ‖b − A x‖ / (‖A‖ ‖x‖): see core/retry_limits.h */
} fit_errors;

/* Returns the worst errors over the right-hand sides. It overwrites space->b. */
static fit_errors errors_of(const bsv_scaled_svd *space, const bsv_batch *item) {
    const int64_t m = space->m, n = space->n;
    const double norm = space->properties->norm;
    fit_errors errors = {rhs_underflow(space->problem, item, space->b), 0};
    for (int64_t j = 0; j < space->rhs_count; j++) {
        scalar *b = space->b + j * m, *x = space->x + j * n;
        const double size = frobenius_norm(n, x),
                     bound = norm * (norm * size + frobenius_norm(m, b));
        multiply(CblasNoTrans, CblasNoTrans, m, 1, n, space->scaled, x, 1, b);
        multiply(CblasConjTrans, CblasNoTrans, n, 1, m, space->scaled, b, 0, space->scratch);
        errors.residual =
            worse(errors.residual, relative(frobenius_norm(n, space->scratch), bound));
        if (!BSV_DOUBLE)
            errors.misfit_share = worse(
                errors.misfit_share,
                bsv_misfit_share(frobenius_norm(m, b), *(const real *)space->svd.values, size));
    }
    return errors;
}

/* Sets space->line_sizes to the diagonal of R⁻¹ and then that of C⁻¹, for the R and C that
 * equilibrate the rows and then the columns. A line of zeros has the size 0. */
static void measure_lines(const bsv_scaled_svd *space) {
    const int64_t m = space->m, n = space->n;
    real *rows = space->line_sizes, *columns = rows + m;
    memset(rows, 0, (size_t)(m + n) * sizeof *rows);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            rows[i] = (real)worse(rows[i], largest_part(space->scaled[i + j * m]));
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            columns[j] =
                (real)worse(columns[j], relative(largest_part(space->scaled[i + j * m]), rows[i]));
}

/* Returns ‖R uₖ‖ ‖C vₖ‖, or with `is_inverse` ‖R⁻¹uₖ‖ ‖C⁻¹vₖ‖. */
static double stretch_of(const bsv_scaled_svd *space, int64_t k, bool is_inverse) {
    const scalar *u = space->svd.u, *vh = space->svd.vh;
    double squares[2] = {0, 0};
    for (int64_t line = 0; line < space->m + space->n; line++) {
        const bool is_column = line >= space->m;
        const double size = space->line_sizes[line];
        const double entry2 =
            abs2(is_column ? vh[k + (line - space->m) * space->least] : u[line + k * space->m]);
        if (size > 0)
            squares[is_column] += is_inverse ? entry2 * size * size : entry2 / size / size;
    }
    return sqrt(squares[0] * squares[1]);
}

/* Whether equilibration may lift a dropped singular value above the cut-off: see
 * core/retry_limits.h. */
static bool may_have_dropped_too_much(const bsv_scaled_svd *space, int rank) {
    const real *values = space->svd.values;
    if (values[rank] == 0)
        return false;
    measure_lines(space);
    const double limit = BSV_DROPPED_VALUE_MARGIN * space->problem->options.rcond * values[0] /
                         stretch_of(space, 0, true);
    for (int64_t k = rank; k < space->least; k++)
        if (values[k] * stretch_of(space, k, false) > limit)
            return true;
    return false;
}

/* Returns BSV_INACCURATE if the item needs the retry: if its rank or condition may come only from
 * the units of its rows or columns, or if single precision may have lost 1% of x. Otherwise it
 * returns BSV_OK, and has written `residual`. */
static bsv_status check_fit(const bsv_scaled_svd *space, const bsv_batch *item, int rank,
                            double *residual) {
    const bsv_problem *problem = space->problem;
    const real *values = space->svd.values;
    const double condition = rank > 0 ? (double)values[0] / values[rank - 1] : 1;
    const bool drops_by_default = rank < space->least && problem->options.scales_for_rank;
    const bool may_be_by_scale =
        condition > bsv_harmless_fit_condition(BSV_DOUBLE) || drops_by_default;
    if (may_be_by_scale &&
        TYPED(bsv_has_light_line)(problem, item->operands[0],
                                  ldexp(1.0 / space->properties->scale, -BSV_UNEVEN_BITS)))
        return BSV_INACCURATE;
    if (drops_by_default && may_have_dropped_too_much(space, rank))
        return BSV_INACCURATE;
    fit_errors errors = {0};
    if (item->residual || (!BSV_DOUBLE && rank < space->m &&
                           bsv_single_fit_needs_retry(condition, BSV_MOST_MISFIT_SHARE)))
        errors = errors_of(space, item);
    if (rank == space->m) /* A x = b can be met exactly, so any misfit is rounding */
        errors.misfit_share = 0;
    *residual = item->residual ? errors.residual : 0;
    if (!BSV_DOUBLE && bsv_single_fit_needs_retry(condition, errors.misfit_share))
        return BSV_INACCURATE;
    return BSV_OK;
}

static bsv_code solve_lstsq(const bsv_problem *problem, const bsv_batch *item, int variant,
                            void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_scaled_svd space = TYPED(bsv_scaled_svd_lay_out)(problem, &arena);
    if (!problem->operands[0].is_shared || !space.properties->is_factored)
        TYPED(bsv_scaled_svd_factor)(&space, item->operands[0]);
    bsv_status status = space.properties->status;
    if (!rhs_is_finite(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    if (status == BSV_OK) {
        const int rank = TYPED(bsv_svd_steps).rank(&space.svd, problem->options.rcond);
        *(int32_t *)item->results[problem->rank_result] = rank;
        load_matrix(problem, space.m, space.rhs_count, item->operands[1], space.properties->scale,
                    space.b);
        TYPED(bsv_svd_steps)
            .apply_inverse(&space.svd, rank, (int)space.rhs_count, space.b, space.x, space.scratch);
        store_matrix(problem, space.n, space.rhs_count, space.x, item->results[BSV_SYSTEM_X]);
        /* x may be non-finite only because b overflowed when it was multiplied by A's scale. So
         * such an item is left to the retry, which scales b on its own. */
        status = isfinite(largest_of(space.x, space.n * space.rhs_count))
                     ? check_fit(&space, item, rank, &residual)
                     : BSV_INACCURATE;
    }
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

const bsv_cpu_implementation TYPED(bsv_lstsq_lapack) = {
    .workspace_bytes = TYPED(bsv_scaled_svd_bytes), .solve = solve_lstsq};
