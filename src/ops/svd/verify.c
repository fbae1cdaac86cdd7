/* The verifier of svd measures U S Vh − A, UᴴU − I and Vh Vhᴴ − I. If there are no singular
 * vectors, it compares the stored singular values with LAPACK's. */
#include <string.h>

#include "linalg/cpu/singular_values.h"
#include "linalg/wide/verification.h"
#include "ops/svd/op.h"

/* Returns the error of the item, which is infinite if its singular values are negative or do not
 * descend. `svd` has arrays only if there are no singular vectors. */
static double verify_svd(const bsv_verifier *space, const bsv_svd_workspace *svd) {
    const int64_t m = space->m, n = space->n, k = bsv_min(m, n);
    const real *values = space->item->results[BSV_SVD_S];
    const double scale = TYPED(bsv_verifier_load_a)(space, false),
                 norm = TYPED(bsv_verifier_norm_of_a)(space, scale);
    if (!is_sorted(values, k, -1) || !(values[k - 1] >= 0) || isnan(scale))
        return INFINITY;
    if (svd->matrix) {
        memcpy(svd->matrix, space->a, (size_t)(m * n) * sizeof(scalar));
        return TYPED(bsv_svd_steps).decompose(svd)
                   ? relative(farthest_value(values, scale, svd->values, k), norm)
                   : NAN;
    }
    load_matrix(space->problem, m, k, space->item->results[BSV_SVD_U], 1, space->left);
    load_matrix(space->problem, k, n, space->item->results[BSV_SVD_VH], 1, space->right);
    const double left = TYPED(bsv_verifier_skew_of)(space, CblasConjTrans, k, m, space->left);
    const double skew =
        worse(left, TYPED(bsv_verifier_skew_of)(space, CblasNoTrans, k, n, space->right));
    for (int64_t at = 0; at < m * k; at++)
        space->left[at] *= (real)(values[at / m] * scale);
    multiply(CblasNoTrans, CblasNoTrans, m, n, k, space->left, space->right, 1, space->a);
    return worse(distance(m * n, space->a, norm), skew);
}

static bsv_svd_workspace lay_out_svd(const bsv_problem *problem, bsv_arena *arena) {
    const bsv_operand *a = &problem->operands[0];
    if (!problem->options.values_only)
        return (bsv_svd_workspace){0};
    return TYPED(bsv_svd_steps).lay_out(a->rows, a->columns, false, true, arena);
}

static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_verifier space = TYPED(bsv_verifier_lay_out)(problem, item, &arena);
    const bsv_svd_workspace svd = lay_out_svd(problem, &arena);
    return TYPED(bsv_verifier_conclude)(&space, verify_svd(&space, &svd), error);
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    bsv_arena arena = {.used = TYPED(bsv_verifier_bytes)(problem, variant)};
    lay_out_svd(problem, &arena);
    return arena.used;
}

const bsv_cpu_implementation TYPED(bsv_svd_verifier) = BSV_VERIFIER(workspace_bytes, verify);
