#include "linalg/wide/spectral.h"

#include <string.h>

#include "linalg/wide/eigenpairs.h"
#include "linalg/wide/product.h"
#include "linalg/wide/stored.h"

static bsv_eigenpairs lay_out(int64_t n, bsv_arena *arena) {
    bsv_eigenpairs pairs = TYPED(bsv_eigenpairs_lay_out)(n, arena);
    pairs.matrix = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    pairs.spare = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    TYPED(bsv_eigenpairs_lay_out_faster)(&pairs, arena);
    return pairs;
}

int64_t TYPED(bsv_spectral_bytes)(int64_t n) {
    bsv_arena arena = {0};
    lay_out(n, &arena);
    return arena.used;
}

/* Replaces the bounds from norms by those of first order, |v|ᵀ E |v| for errors E in the entries.
 * They are far smaller if A is graded. The Rayleigh quotient shows the method's own error. */
static void tighten(const bsv_function_item *item, const scalar *v, double *sizes,
                    bsv_eigenvalue *eigenvalue) {
    const int64_t n = item->n;
    const scalar *a = item->a;
    const bool has_uncertainty = eigenvalue->uncertainty > 0;
    double quotient = 0, rounding = 0;
    eigenvalue->uncertainty = 0;
    for (int64_t i = 0; i < n; i++)
        sizes[i] = magnitude(v[i]);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++) {
            quotient += real_part(conjugate(v[i]) * a[i + j * n] * v[j]);
            rounding += DBL_EPSILON * (sizes[i] * largest_part(a[i + j * n]) * sizes[j]);
            eigenvalue->uncertainty +=
                has_uncertainty ? sizes[i] * item->uncertainty[i + j * n] * sizes[j] : 0;
        }
    eigenvalue->error = rounding + 2 * fabs(quotient - eigenvalue->value);
}

/* Returns the larger of ‖A V − V Λ‖ / ‖A‖ and ‖VᴴV − I‖ / √n. The values are those of the scaled
 * matrix times 2^`power`. */
static double residual_of(const bsv_eigenpairs *pairs, int power) {
    const int64_t n = pairs->n;
    const scalar *vectors = pairs->vectors;
    scalar *misfit = pairs->spare;
    const double skew = TYPED(bsv_distance_from_orthonormal)(n, n, vectors, misfit);
    for (int64_t j = 0; j < n; j++) {
        const double value = ldexp(pairs->values[j], -power);
        for (int64_t i = 0; i < n; i++)
            misfit[i + j * n] = vectors[i + j * n] * value;
    }
    wide_multiply(CblasNoTrans, CblasNoTrans, n, n, n, pairs->matrix, vectors, 1, misfit);
    return worse(skew,
                 relative(frobenius_norm(n * n, misfit), frobenius_norm(n * n, pairs->matrix)));
}

/* Sets X = V diag(`images`) Vᴴ, which is exactly Hermitian if the images are real. */
static void compose(const bsv_eigenpairs *pairs, const scalar *images, scalar *x) {
    const int64_t n = pairs->n;
    const scalar *vectors = pairs->vectors;
    scalar *scaled = pairs->spare;
    bool is_hermitian = true;
    for (int64_t j = 0; j < n; j++) {
        is_hermitian &= imag_part(images[j]) == 0;
        for (int64_t i = 0; i < n; i++)
            scaled[i + j * n] = vectors[i + j * n] * images[j];
    }
    wide_multiply(CblasNoTrans, CblasConjTrans, n, n, n, scaled, vectors, 0, x);
    if (is_hermitian)
        mirror_lower_triangle(n, x);
}

bsv_function_outcome TYPED(bsv_spectral_function)(const bsv_function_item *item,
                                                  bsv_spectral_map *map) {
    const int64_t n = item->n;
    bsv_arena scratch = item->scratch;
    const bsv_eigenpairs pairs = lay_out(n, &scratch);
    const int unit = unit_power(largest_of(item->a, n * n));
    int power = 0;
    memcpy(pairs.matrix, item->a, (size_t)(n * n) * sizeof(scalar));
    if (!TYPED(bsv_find_eigenpairs)(&pairs, false, TYPED(bsv_values_worth_jacobi)(n, item->a),
                                    &power))
        return (bsv_function_outcome){.status = BSV_NO_CONVERGENCE};
    bsv_eigenvalue bounds = {.error =
                                 ldexp(DBL_EPSILON * frobenius_norm(n * n, pairs.matrix), -unit)};
    const int64_t uncertain = bsv_inverted_operand(item->problem) == 0 ? n * n : 0;
    for (int64_t at = 0; at < uncertain; at++)
        bounds.uncertainty += item->uncertainty[at];
    scalar *images = pairs.work, *errors = images + n;
    for (int64_t j = 0; j < n; j++) {
        bsv_eigenvalue eigenvalue = {ldexp(pairs.values[j], -power), bounds.error,
                                     bounds.uncertainty};
        if (!isfinite(eigenvalue.value))
            return (bsv_function_outcome){.status = BSV_NONFINITE};
        if (bounds.uncertainty * BSV_NEGATIVE_NOISE > fabs(eigenvalue.value) ||
            bounds.error > 0x1p-20 * fmin(fabs(eigenvalue.value), 1))
            tighten(item, (const scalar *)pairs.vectors + j * n, pairs.real_work, &eigenvalue);
        const bsv_image image = map(item->problem, eigenvalue);
        if (image.status != BSV_OK)
            return (bsv_function_outcome){.status = image.status};
        images[j] = scalar_from(image.re, image.im);
        errors[j] = image.error;
    }
    compose(&pairs, images, item->x);
    if (!item->checks)
        return (bsv_function_outcome){.status = BSV_OK};
    return (bsv_function_outcome){BSV_OK, residual_of(&pairs, power - unit),
                                  relative(frobenius_norm(n, errors), frobenius_norm(n, images))};
}
