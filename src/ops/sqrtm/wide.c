/* The method of sqrtm. A Hermitian matrix is decomposed into eigenpairs, and any other into its
 * Schur form, whose residual is ‖X² − A‖ / ‖X‖². */
#include <string.h>

#include "linalg/cpu/dense.h"
#include "linalg/wide/product.h"
#include "linalg/wide/spectral.h"
#include "linalg/wide/stored.h"
#include "ops/sqrtm/triangular.h"

static bsv_image root_of(const bsv_problem *problem, bsv_eigenvalue eigenvalue) {
    (void)problem;
    return bsv_root_of(eigenvalue, BSV_COMPLEX);
}

static double residual_of(const bsv_function_item *item, double allowance) {
    const int64_t n = item->n;
    bsv_arena scratch = item->scratch;
    scalar *misfit = memcpy(bsv_arena_take(&scratch, n * n, sizeof(scalar)), item->a,
                            (size_t)(n * n) * sizeof(scalar));
    const double norm = frobenius_norm(n * n, item->x);
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, item->x, item->x, 1, misfit);
    const double error = worse(frobenius_norm(n * n, misfit) - allowance, 0);
    return relative(relative(error, norm), norm);
}

static bsv_function_outcome evaluate(const bsv_function_item *item) {
    return item->is_hermitian ? TYPED(bsv_spectral_function)(item, root_of)
                              : bsv_schur_function(item, bsv_root_of_schur_form, residual_of);
}

static int64_t scratch_bytes(int64_t n) {
    return bsv_max(TYPED(bsv_spectral_bytes)(n), bsv_schur_bytes(n));
}

static void undo_shift(const bsv_function_item *item, int shift) {
    shift_all(item->n * item->n, item->x, -shift / 2);
}

static const bsv_matrix_function root = {evaluate, scratch_bytes, undo_shift};
BSV_IMPLEMENT_FUNCTION(root, bsv_sqrtm_wide, bsv_sqrtm_verifier)
