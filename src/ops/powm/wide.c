/* The method of powm, which raises each eigenvalue to the power (linalg/wide/spectral.h). */
#include "base/scalar.h"
#include "core/option_parser.h"
#include "linalg/wide/spectral.h"

static bsv_image to_power(const bsv_problem *problem, bsv_eigenvalue eigenvalue) {
    return bsv_power_of(eigenvalue, bsv_given_number(problem->options.power));
}

static bsv_function_outcome evaluate(const bsv_function_item *item) {
    return TYPED(bsv_spectral_function)(item, to_power);
}

/* The factor is applied in halves, as it may overflow where X does not. */
static void undo_shift(const bsv_function_item *item, int shift) {
    const double half = exp2(-0.5 * shift * bsv_given_number(item->problem->options.power));
    scalar *x = item->x;
    for (int64_t at = 0; at < item->n * item->n; at++)
        x[at] = x[at] * half * half;
}

static const bsv_matrix_function power = {evaluate, TYPED(bsv_spectral_bytes), undo_shift};
BSV_IMPLEMENT_FUNCTION(power, bsv_powm_wide, bsv_powm_verifier)
