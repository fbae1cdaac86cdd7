/* The retry of slogdet. linalg/wide/system.h scales and factors A in double precision, and finds
 * its condition. A pivot that is exactly zero gives the determinant zero, which is a result and not
 * a failure, unless the rounding of A or an underflow may have made it so. */
#include <string.h>

#include "ops/slogdet/op.h"
#include "ops/slogdet/wide_determinant.h"

static double sparse_probe_residual(const bsv_system *system, const scalar *y, scalar *misfit) {
    const bsv_pattern *pattern = system->columns.pattern;
    const int32_t n = pattern->rows;
    double *row_sums = memset(system->sizes, 0, (size_t)n * sizeof *row_sums), norm = 0;
    for (int32_t at = 0; at < pattern->count; at++)
        norm = worse(norm, row_sums[pattern->row[at]] += magnitude(system->matrix[at]));
    load_probe(n, misfit);
    const double given = largest_of(misfit, n);
    TYPED(bsv_system_subtract)(system, y, true, misfit);
    return relative(largest_of(misfit, n), norm * largest_of(y, n) + given);
}

static double check_factors(const bsv_system *system) {
    const int64_t n = system->columns.n;
    scalar *y = system->panel;
    load_probe(n, y);
    TYPED(bsv_system_divide)(system, false, 1, y);
    if (system->columns.pattern)
        return sparse_probe_residual(system, y, y + n);
    return probe_residual(n, system->matrix, y, y + n, system->sizes);
}

/* Sets `*residual`. If the pivots of LU have grown too much for the tolerance, QR replaces it. */
static bsv_code check_or_refactor(const bsv_system *system, double *residual, bsv_error *error) {
    bsv_system_properties *properties = system->properties;
    *residual = check_factors(system);
    if (system->assume >= BSV_ASSUME_LOWER && !isfinite(*residual))
        *residual = 0; /* the probe has overflowed, but a triangle is its own factor */
    if (*residual <= system->problem->options.tolerance || properties->status != BSV_OK ||
        system->assume != BSV_ASSUME_GENERAL || properties->by_qr)
        return BSV_SUCCESS;
    properties->by_qr = true;
    BSV_TRY(TYPED(bsv_system_factor)(system, error));
    if (properties->status == BSV_OK)
        *residual = check_factors(system);
    return BSV_SUCCESS;
}

static bsv_system lay_out(const bsv_problem *problem, bsv_arena *arena) {
    return TYPED(bsv_system_lay_out)(problem, problem->options.assume, arena);
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_system system = lay_out(problem, &arena);
    BSV_TRY(TYPED(bsv_system_assess)(&system, item, error));
    const bsv_system_properties *properties = system.properties;
    double residual = 0;
    if (bsv_keeps_results(problem, properties->status) && item->residual)
        BSV_TRY(check_or_refactor(&system, &residual, error));
    bsv_status status = properties->status;
    if (status == BSV_SINGULAR)
        status = problem->options.is_rounded || properties->has_underflowed ? BSV_ILL_CONDITIONED
                                                                            : BSV_OK;
    if (bsv_keeps_results(problem, status)) {
        const determinant product = determinant_of_system(&system);
        store_at(problem, item->results[BSV_SLOGDET_SIGN], 0, (scalar)sign_of(product));
        store_real_at(problem, item->results[BSV_SLOGDET_LOGABSDET], 0, log_magnitude_of(product));
    }
    bsv_store_rcond(problem, item, properties->rcond);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_slogdet_retry) = {.workspace_bytes = workspace_bytes,
                                                         .solve = solve_in,
                                                         .heap_bytes = TYPED(bsv_system_heap_bytes),
                                                         .release = TYPED(bsv_system_release),
                                                         .takes_term_sizes = true};
