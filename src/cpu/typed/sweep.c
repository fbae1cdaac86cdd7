/* Builds one item of a sweep, Σ wₜ·basisₜ, as the product of the basis with the vector of weights.
 * One matrix product for a whole block would make the rounding of an item depend on where it lies
 * in the block, so each item has its own product. */
#include <string.h>

#include "core/sweep_weights.h"
#include "cpu/implementation.h"
#include "cpu/typed/entries.h"
#include "cpu/typed/lapack.h"

/* Makes each entry of the upper triangle the conjugate of its mirror image, and each diagonal entry
 * real, where they differ from that by at most `noise`. */
static void match_mirrors(const bsv_problem *problem, double noise, scalar *item) {
    const int64_t n = problem->operands[0].rows;
    const strides at = strides_of(problem, n, n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const scalar lower = item[i * at.row + j * at.column];
            scalar *upper = &item[j * at.row + i * at.column];
            if (is_finite(*upper) && is_finite(lower) &&
                largest_part(lower - conjugate(*upper)) <= noise)
                *upper = i == j ? real_part(lower) : conjugate(lower);
        }
}

void TYPED(bsv_cpu_build_item)(const bsv_problem *problem, int operand, const void *stored,
                               int axis, void *workspace, void *item) {
    const bsv_sweep *sweep = problem->operands[operand].sweep;
    if (sweep->gather) {
        memset(item, 0, (size_t)problem->operands[operand].elements * sizeof(scalar));
        bsv_gather_apply(sweep->gather, problem->type, stored, item);
        return;
    }
    const int elements = (int)problem->operands[operand].elements,
              count = (int)bsv_sweep_weights(sweep);
    scalar *weights = workspace;
    double size = 0;
    for (int t = 0; t < count; t++) {
        weights[t] = (scalar)(axis == BSV_NO_DERIVATIVE
                                  ? bsv_sweep_weight(sweep, problem->type, stored, t)
                                  : bsv_sweep_weight_derivative(sweep, stored, t, axis));
        size += sweep->sizes ? largest_part(weights[t]) * sweep->sizes[t] : 0;
    }
    /* The item is cleared here, because BLAS might clear it by multiplying by 0, which keeps a NaN.
     * BLAS might also skip a weight that is not finite, so such an item is set to NaN here. */
    const bool is_finite = isfinite(largest_of(weights, count));
    for (int at = 0; at < elements; at++)
        ((scalar *)item)[at] = is_finite ? 0 : NAN;
    if (is_finite && elements > 0)
        BLAS(gemv)
    (CblasColMajor, CblasNoTrans, elements, count, BLAS_FACTOR(1), sweep->basis, elements, weights,
     1, BLAS_FACTOR(1), item, 1);
    if (sweep->sizes && axis == BSV_NO_DERIVATIVE)
        match_mirrors(problem, BSV_SWEEP_NOISE_EPSILONS * REAL_EPSILON * size, item);
}
