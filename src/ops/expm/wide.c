/* The method of expm. A Hermitian or skew-Hermitian matrix is decomposed, so that the result is
 * Hermitian or unitary. Any other is scaled and squared. So is one of small norm, which needs no
 * squaring, and whose small entries the eigenvectors would blur.
 *
 * The residual of scaling and squaring is ‖A X − X A‖ / (‖A‖ ‖X‖), since any function of A commutes
 * with it. If that is large, it is divided by the factor by which rounding errors have grown. */
#include <string.h>

#include "linalg/wide/exponential.h"
#include "linalg/wide/product.h"
#include "linalg/wide/spectral.h"

static bsv_image grow(const bsv_problem *problem, bsv_eigenvalue eigenvalue) {
    (void)problem;
    return bsv_exponential_of(eigenvalue);
}

static bsv_image turn(const bsv_problem *problem, bsv_eigenvalue eigenvalue) {
    (void)problem;
    return bsv_image_at(cos(eigenvalue.value), sin(eigenvalue.value), eigenvalue.error);
}

/* Makes the complex item of H = −i A, for which exp A = exp(i H). */
static bsv_function_item lay_out_turned(bsv_function_item item) {
    item.a = bsv_arena_take(&item.scratch, bsv_mul(item.n, item.n), sizeof(double complex));
    item.x = bsv_arena_take(&item.scratch, bsv_mul(item.n, item.n), sizeof(double complex));
    return item;
}

/* The values ±λ of a real matrix have errors of their own, which leave the real part of X short of
 * orthogonal by their square. Each step X ← X (3 I − XᵀX) / 2 squares that again (Higham, Functions
 * of Matrices, 2008, section 8.3). */
static void make_orthogonal(int64_t n, double error, scalar *x, scalar *gram, scalar *old) {
    double skew = fmin(error * error, 0.25);
    while (skew > DBL_EPSILON) {
        skew *= skew;
        wide_multiply(CblasConjTrans, CblasNoTrans, n, n, n, x, x, 0, gram);
        for (int64_t at = 0; at < n * n; at++)
            old[at] = -x[at] / 2;
        wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, old, gram, -1.5, x);
    }
}

static bsv_function_outcome of_skew_hermitian(const bsv_function_item *item) {
    const bsv_function_item turned = lay_out_turned(*item);
    const int64_t count = item->n * item->n;
    const scalar *a = item->a;
    for (int64_t at = 0; at < count; at++)
        ((double complex *)turned.a)[at] = imag_part(a[at]) - real_part(a[at]) * I;
    const bsv_function_outcome outcome = bsv_spectral_function_z(&turned, turn);
    for (int64_t at = 0; outcome.status == BSV_OK && at < count; at++)
        ((scalar *)item->x)[at] = (scalar)((const double complex *)turned.x)[at];
    if (!BSV_COMPLEX && outcome.status == BSV_OK)
        make_orthogonal(item->n, 8 * DBL_EPSILON * frobenius_norm(count, a), item->x, turned.a,
                        turned.x);
    return outcome;
}

static double commutator_of(const bsv_function_item *item) {
    const int64_t n = item->n;
    bsv_arena scratch = item->scratch;
    const scalar *scaled[2] = {item->a, item->x};
    scalar *misfit = bsv_arena_take(&scratch, n * n, sizeof(scalar));
    double norms = 1;
    for (int k = 0; k < 2; k++) {
        const double largest = largest_of(scaled[k], n * n), scale = unit_scale(largest);
        if (k == 1 && largest < DBL_MIN / DBL_EPSILON) /* X has underflowed */
            return 0;
        if (!(largest > 0x1p-200 && largest < 0x1p200)) { /* the products might leave the range */
            scalar *copy = bsv_arena_take(&scratch, n * n, sizeof(scalar));
            for (int64_t at = 0; at < n * n; at++)
                copy[at] = scaled[k][at] * scale;
            scaled[k] = copy;
        }
        norms *= frobenius_norm(n * n, scaled[k]);
    }
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, scaled[0], scaled[1], 0, misfit);
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, scaled[1], scaled[0], 1, misfit);
    return relative(frobenius_norm(n * n, misfit), norms);
}

static bsv_function_outcome evaluate(const bsv_function_item *item) {
    const bool is_normal = item->is_hermitian || equals_its_adjoint(item->n, item->a, -1);
    if (is_normal && one_norm(item->n, item->a, 0) > BSV_SMALL_EXPONENT)
        return item->is_hermitian ? TYPED(bsv_spectral_function)(item, grow)
                                  : of_skew_hermitian(item);
    bsv_function_outcome outcome = {.error = TYPED(bsv_exponential)(item)};
    if (item->is_hermitian)
        mirror_lower_triangle(item->n, item->x);
    outcome.residual = item->checks ? commutator_of(item) : 0;
    if (!(outcome.residual > item->problem->options.tolerance))
        return outcome;
    bsv_function_item estimating = *item;
    estimating.estimates = true;
    outcome.error = TYPED(bsv_exponential)(&estimating);
    outcome.residual *= DBL_EPSILON / outcome.error;
    return outcome;
}

static int64_t scratch_bytes(int64_t n) {
    const int64_t turned = lay_out_turned((bsv_function_item){.n = n}).scratch.used;
    return bsv_max(TYPED(bsv_exponential_bytes)(n), bsv_add(turned, bsv_spectral_bytes_z(n)));
}

static const bsv_matrix_function exponential = {evaluate, scratch_bytes, NULL};
BSV_IMPLEMENT_FUNCTION(exponential, bsv_expm_wide, bsv_expm_verifier)
