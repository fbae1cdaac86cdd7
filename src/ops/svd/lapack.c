/* The method `lapack` of svd. It computes A = U S Vᴴ by LAPACK's divide and conquer (Anderson and
 * others, LAPACK Users' Guide, 3rd edition, 1999). */
#include "linalg/cpu/dense.h"
#include "linalg/cpu/grading.h"
#include "linalg/cpu/scaled_svd.h"
#include "ops/svd/factors.h"
#include "ops/svd/op.h"

/* Undoes the scaling of the singular values, and writes them to `stored`. */
static bsv_status store_values(const bsv_scaled_svd *space, real *stored) {
    real *values = space->svd.values;
    for (int64_t k = 0; k < space->least; k++) {
        if (!isfinite(values[k]))
            return BSV_NO_CONVERGENCE;
        /* The absolute value is taken because LAPACK can return −0. */
        stored[k] = (real)fabs((double)values[k]) / space->properties->scale;
        values[k] = stored[k] * space->properties->scale; /* so that the check sees any underflow */
    }
    return isfinite(stored[0]) ? BSV_OK : BSV_NONFINITE;
}

/* Whether the stored matrix `a` is graded and has a small singular value, so that it needs the
 * retry: see core/retry_limits.h. */
static bool may_have_lost_a_value(const bsv_scaled_svd *space, const scalar *a) {
    const real *values = space->svd.values;
    return values[space->least - 1] < bsv_small_value(BSV_DOUBLE) * values[0] &&
           TYPED(bsv_has_light_line)(
               space->problem, a,
               ldexp(1.0 / space->properties->scale, -bsv_graded_bits(BSV_DOUBLE)));
}

static bsv_code solve_svd(const bsv_problem *problem, const bsv_batch *item, int variant,
                          void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_scaled_svd space = TYPED(bsv_scaled_svd_lay_out)(problem, &arena);
    TYPED(bsv_scaled_svd_factor)(&space, item->operands[0]);
    bsv_status status = space.properties->status;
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
    double residual = 0;
    if (status == BSV_OK && item->residual)
        residual = TYPED(bsv_svd_residual)(&parts, space.scaled, space.svd.matrix);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

const bsv_cpu_implementation TYPED(bsv_svd_lapack) = {
    .workspace_bytes = TYPED(bsv_scaled_svd_bytes), .solve = solve_svd};
