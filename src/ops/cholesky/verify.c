/* The verifier of cholesky measures L Lᴴ − A. It also checks that L is lower triangular, and that
 * the stored log det A agrees with L's diagonal. */
#include "linalg/wide/verification.h"
#include "ops/cholesky/op.h"

/* The distance of the stored logdet from 2 Σ log Lᵢᵢ, relative to the size of those terms. */
static double logdet_error(int64_t n, const scalar *factor, double stored) {
    double logdet = 0, size = (double)n;
    for (int64_t i = 0; i < n; i++) {
        const double term = 2 * log(real_part(factor[i + i * n]));
        logdet += term;
        size += fabs(term);
    }
    return fabs(stored - logdet) / size;
}

static bool is_lower_triangular(int64_t n, const scalar *factor) {
    for (int64_t j = 1; j < n; j++)
        if (largest_of(factor + j * n, j) != 0)
            return false;
    return true;
}

static double residual_of(const bsv_verifier *space) {
    const int64_t n = space->n;
    const double scale = TYPED(bsv_verifier_load_a)(space, true);
    const double norm = TYPED(bsv_verifier_norm_of_a)(space, scale);
    load_matrix(space->problem, n, n, space->item->results[BSV_CHOLESKY_L], 1, space->left);
    if (!is_lower_triangular(n, space->left))
        return NAN;
    for (int64_t at = 0; at < n * n; at++)
        space->right[at] = space->left[at] * scale;
    multiply(CblasNoTrans, CblasConjTrans, n, n, n, space->left, space->right, 1, space->a);
    const double logdet = *(const double *)space->item->results[BSV_CHOLESKY_LOGDET];
    return worse(distance(n * n, space->a, norm), logdet_error(n, space->left, logdet));
}

static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_verifier space = TYPED(bsv_verifier_lay_out)(problem, item, &arena);
    return TYPED(bsv_verifier_conclude)(&space, residual_of(&space), error);
}

const bsv_cpu_implementation TYPED(bsv_cholesky_verifier) = BSV_VERIFIER(TYPED(bsv_verifier_bytes),
                                                                         verify);
