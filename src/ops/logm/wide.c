/* The method of logm. A Hermitian matrix is decomposed into eigenpairs, and any other into its
 * Schur form. The residual is then ‖exp X − A‖ / ‖A‖, divided by the factor by which rounding
 * errors grow in that exponential. A matrix near I takes the series in A − I. */
#include <string.h>

#include "linalg/wide/exponential.h"
#include "linalg/wide/product.h"
#include "linalg/wide/spectral.h"
#include "ops/logm/triangular.h"

static bsv_image logarithm_of(const bsv_problem *problem, bsv_eigenvalue eigenvalue) {
    (void)problem;
    return bsv_logarithm_of(eigenvalue, BSV_COMPLEX);
}

/* Makes the item whose X is the exponential of the item's own. */
static bsv_function_item lay_out_inverse(bsv_function_item item) {
    item.a = item.x;
    item.x = bsv_arena_take(&item.scratch, bsv_mul(item.n, item.n), sizeof(scalar));
    item.estimates = true;
    return item;
}

static double residual_of(const bsv_function_item *item, double allowance) {
    (void)allowance;
    const int64_t count = item->n * item->n;
    const bsv_function_item inverse = lay_out_inverse(*item);
    const double growth =
        fmax(TYPED(bsv_exponential)(&inverse) / DBL_EPSILON, frobenius_norm(count, item->x));
    scalar *misfit = inverse.x;
    for (int64_t at = 0; at < count; at++)
        misfit[at] -= ((const scalar *)item->a)[at];
    const double error = frobenius_norm(count, misfit) / frobenius_norm(count, item->a);
    return error / growth;
}

/* log(I + Y) = Y − Y² / 2 + Y³ / 3 − …, by Horner's rule, with as many terms as Y needs. */
static bsv_function_outcome near_identity(const bsv_function_item *item, double norm) {
    const int64_t n = item->n;
    bsv_arena scratch = item->scratch;
    scalar *y = memcpy(bsv_arena_take(&scratch, n * n, sizeof(scalar)), item->a,
                       (size_t)(n * n) * sizeof(scalar));
    scalar *factor = bsv_arena_take(&scratch, n * n, sizeof(scalar));
    scalar *x = memset(item->x, 0, (size_t)(n * n) * sizeof(scalar));
    for (int64_t i = 0; i < n; i++)
        y[i + i * n] -= 1;
    for (int k = (int)ceil(log(DBL_EPSILON / 2) / log(norm)) + 1; k > 0; k--) {
        for (int64_t at = 0; at < n * n; at++)
            factor[at] = -x[at];
        for (int64_t i = 0; i < n; i++)
            factor[i + i * n] += 1.0 / k;
        wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, y, factor, 0, x);
    }
    if (item->is_hermitian)
        mirror_lower_triangle(n, x);
    return (bsv_function_outcome){BSV_OK, item->checks ? residual_of(item, 0) : 0,
                                  fmin(DBL_EPSILON / norm, BSV_MOST_FUNCTION_ERROR)};
}

static bsv_function_outcome evaluate(const bsv_function_item *item) {
    const double distance = one_norm(item->n, item->a, -1);
    if (distance <= BSV_NEAR_IDENTITY)
        return near_identity(item, fmax(distance, DBL_MIN));
    return item->is_hermitian ? TYPED(bsv_spectral_function)(item, logarithm_of)
                              : bsv_schur_function(item, bsv_logarithm_of_schur_form, residual_of);
}

static int64_t scratch_bytes(int64_t n) {
    const int64_t to_check = bsv_add(lay_out_inverse((bsv_function_item){.n = n}).scratch.used,
                                     TYPED(bsv_exponential_bytes)(n));
    return bsv_max(to_check, bsv_max(TYPED(bsv_spectral_bytes)(n), bsv_schur_bytes(n)));
}

static void undo_shift(const bsv_function_item *item, int shift) {
    for (int64_t i = 0; i < item->n; i++)
        ((scalar *)item->x)[i + i * item->n] -= shift * M_LN2;
}

static const bsv_matrix_function logarithm = {evaluate, scratch_bytes, undo_shift};
BSV_IMPLEMENT_FUNCTION(logarithm, bsv_logm_wide, bsv_logm_verifier)
