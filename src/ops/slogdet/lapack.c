/* The method `lapack` of slogdet. It scales and factors A as `solve` does. */
#include "cpu/conclude.h"
#include "linalg/cpu/system.h"
#include "ops/slogdet/determinant.h"
#include "ops/slogdet/op.h"

/* Stores the determinant. Returns whether the results are finite, as they are unless the pivots
 * have overflowed. */
static bool store_determinant(const bsv_dense_system *space, const bsv_batch *item) {
    determinant product = determinant_of(space->assume, space->n, space->factors, space->pivots);
    for (int64_t i = 0; i < space->n; i++)
        product.exponent -= ilogb(space->row_scale[i]) + ilogb(space->column_scale[i]);
    const double logarithm = log_magnitude_of(product);
    *(scalar *)item->results[BSV_SLOGDET_SIGN] = (scalar)sign_of(product);
    *(real *)item->results[BSV_SLOGDET_LOGABSDET] = (real)logarithm;
    return isfinite(logarithm);
}

/* Returns the residual. It turns the R A of the workspace into R A C. */
static double check_factors(const bsv_dense_system *space) {
    const int64_t n = space->n;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            space->matrix[i + j * n] *= space->column_scale[j];
    load_probe(n, space->x);
    divide_by_factors(space->assume, (int)n, space->factors, space->pivots, false, 1, space->x);
    return probe_residual(n, space->matrix, space->x, space->b, space->row_sizes);
}

static bsv_dense_system lay_out(const bsv_problem *problem, bsv_arena *arena) {
    return TYPED(bsv_dense_system_lay_out)(problem, 1, arena);
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_dense_system space = lay_out(problem, &arena);
    TYPED(bsv_dense_system_factor)(&space, item->operands[0]);
    bsv_status status = space.properties->status;
    /* A zero pivot may come from this type's rounding, so only the retry calls a determinant zero.
     */
    if (status == BSV_SINGULAR || (status == BSV_OK && !store_determinant(&space, item)))
        status = BSV_INACCURATE;
    bsv_store_rcond(problem, item, space.properties->rcond);
    bsv_conclude(problem, item, status,
                 status == BSV_OK && item->residual ? check_factors(&space) : 0);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_slogdet_lapack) = {.workspace_bytes = workspace_bytes,
                                                          .solve = solve_in};
