/* The verifier of slogdet computes the determinant again, and compares. The residual is
 *
 *     (|difference of the signs| + |difference of the logarithms|) / (1 / rcond + |logarithm|),
 *
 * whose denominator is the error that rounding can cause, in units of eps. The residual of a stored
 * zero is rcond, which is the relative distance from A to the nearest singular matrix. */
#include "linalg/wide/verification.h"
#include "ops/slogdet/op.h"
#include "ops/slogdet/wide_determinant.h"

static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_verifier space = TYPED(bsv_verifier_lay_out)(problem, item, &arena);
    BSV_TRY(TYPED(bsv_system_assess)(&space.system, item, error));
    const bsv_status status = space.system.properties->status;
    const double rcond = space.system.properties->rcond;
    const scalar sign = *(const scalar *)item->results[BSV_SLOGDET_SIGN];
    const double logarithm = *(const double *)item->results[BSV_SLOGDET_LOGABSDET];
    const bool is_factored = status == BSV_OK || status == BSV_ILL_CONDITIONED;
    if (sign == 0 && logarithm == -INFINITY && (is_factored || status == BSV_SINGULAR)) {
        *item->residual = (float)rcond;
        *item->status = rcond <= problem->options.tolerance ? BSV_OK : BSV_INACCURATE;
        return BSV_SUCCESS;
    }
    if (!is_factored)
        return TYPED(bsv_verifier_conclude)(&space, NAN, error);
    const determinant product = determinant_of_system(&space.system);
    const double expected = log_magnitude_of(product);
    const double difference = cabs(sign - sign_of(product)) + fabs(logarithm - expected);
    return TYPED(bsv_verifier_conclude)(&space, difference / (1 / rcond + fabs(expected)), error);
}

const bsv_cpu_implementation TYPED(bsv_slogdet_verifier) = BSV_VERIFIER(TYPED(bsv_verifier_bytes),
                                                                        verify);
