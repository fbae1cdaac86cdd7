/* The verifier of eigh measures A V − V Λ and VᴴV − I, or their counterparts with a B. If there are
 * no eigenvectors, or only a subset, it also compares the stored eigenvalues with LAPACK's. */
#include "linalg/wide/verification.h"
#include "ops/eigh/op.h"
#include "ops/eigh/pencil.h"

/* Writes the eigenvalues of `matrix` to space->values, and overwrites the matrix. Returns whether
 * LAPACK converged. */
static bool find_spectrum(const bsv_verifier *space, scalar *matrix) {
    const lapack_int n = (lapack_int)space->n;
    return LAPACK_HEEV(LAPACK_COL_MAJOR, 'N', 'L', n, matrix, n, space->values, space->work,
                       3 * n IF_COMPLEX(, space->real_work)) == 0;
}

/* Returns the error of an item of A v = λ B v, or NaN if it cannot be computed. `values` holds the
 * k stored eigenvalues, which start at index `first` of the spectrum. */
static double verify_pencil(const bsv_verifier *space, bsv_pencil *pencil, const real *values,
                            int64_t first, int64_t k) {
    const int64_t n = space->n;
    TYPED(bsv_load_square)(space->problem, space->item->operands[1], pencil->b);
    if (TYPED(bsv_load_screened)(space->problem, space->item->operands[0], pencil->a,
                                 space->real_work) != BSV_OK ||
        TYPED(bsv_pencil_reduce)(pencil, space->a) != BSV_OK)
        return NAN;
    const double scale = pencil->a_scale * pencil->c_scale;
    double misfit = 0;
    if (!space->problem->options.values_only) {
        load_matrix(space->problem, n, k, space->item->results[BSV_EIGH_VECTORS], 1, space->left);
        for (int64_t j = 0; j < k; j++)
            space->values[j] = (real)(values[j] * scale);
        misfit = TYPED(bsv_pencil_residual)(pencil, k, space->values, space->left);
        if (k == n)
            return misfit;
    }
    /* A change of δ in A and B moves a value by up to δ ‖B⁻¹‖ (‖A‖ + |λ| ‖B‖). */
    if (!find_spectrum(space, space->a))
        return NAN;
    const double error = farthest_value(values, scale, space->values + first, k);
    const double largest = fmax(fabs((double)space->values[0]), fabs((double)space->values[n - 1]));
    const double bound = frobenius_norm(n * n, pencil->a) * pencil->c_scale +
                         largest * frobenius_norm(n * n, pencil->b);
    if (!find_spectrum(space, pencil->b))
        return NAN;
    /* The least eigenvalue of B is 1 / ‖B⁻¹‖. */
    return worse(misfit, relative(error * space->values[0], bound));
}

/* Returns the error of the item, which is infinite if its eigenvalues do not ascend. */
static double verify_eigh(const bsv_verifier *space, bsv_pencil *pencil) {
    const bsv_options *options = &space->problem->options;
    const int64_t n = space->n, first = options->subset.start, k = options->subset.stop - first;
    const real *values = space->item->results[BSV_EIGH_VALUES];
    if (!is_sorted(values, k, 1))
        return INFINITY;
    if (space->problem->operand_count > 1)
        return verify_pencil(space, pencil, values, first, k) /
               fmax(TYPED(bsv_verifier_cancellation_of)(space, 0),
                    TYPED(bsv_verifier_cancellation_of)(space, 1));
    const double scale = TYPED(bsv_verifier_load_a)(space, true),
                 norm = TYPED(bsv_verifier_norm_of_a)(space, scale);
    double misfit = 0;
    if (!options->values_only) {
        load_matrix(space->problem, n, k, space->item->results[BSV_EIGH_VECTORS], 1, space->left);
        for (int64_t at = 0; at < n * k; at++)
            space->right[at] = space->left[at] * (real)(values[at / n] * scale);
        multiply(CblasNoTrans, CblasNoTrans, n, k, n, space->a, space->left, 1, space->right);
        misfit = worse(distance(n * k, space->right, norm),
                       TYPED(bsv_verifier_skew_of)(space, CblasConjTrans, k, n, space->left));
        if (k == n)
            return misfit;
    }
    if (!isfinite(scale) || !find_spectrum(space, space->a))
        return NAN;
    return worse(misfit, relative(farthest_value(values, scale, space->values + first, k), norm));
}

static bsv_pencil lay_out_pencil(const bsv_problem *problem, bsv_arena *arena) {
    return TYPED(bsv_pencil_lay_out)(problem->operand_count > 1 ? problem->operands[0].rows : 0,
                                     arena);
}

static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_verifier space = TYPED(bsv_verifier_lay_out)(problem, item, &arena);
    bsv_pencil pencil = lay_out_pencil(problem, &arena);
    return TYPED(bsv_verifier_conclude)(&space, verify_eigh(&space, &pencil), error);
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    bsv_arena arena = {.used = TYPED(bsv_verifier_bytes)(problem, variant)};
    lay_out_pencil(problem, &arena);
    return arena.used;
}

const bsv_cpu_implementation TYPED(bsv_eigh_verifier) = BSV_VERIFIER(workspace_bytes, verify);
