/* A is balanced before its Schur form and eigenvectors are found. Balancing gives the
 * values of a badly scaled matrix their digits, but can leave vectors that fit only the balanced
 * matrix (Watkins, Electron. Trans. Numer. Anal. 23, 2006). Such a vector is mended by a step of
 * inverse iteration with A itself,
 *
 *     v ← (A − λ I)⁻¹ (A − λ I)⁻ᴴ v,
 *
 * which leads to the least ‖A v − λ v‖ (Ipsen, SIAM Review 39, 1997). If even that is too large,
 * the value is at fault, and all pairs are found again without the scaling. */
#include "ops/eig/pairs.h"

#include <string.h>

#include "linalg/wide/eigenpairs.h"
#include "linalg/wide/stored.h"

/* A small matrix is scaled up to a largest entry near 1. A large one is scaled down only to this
 * power of two, as in LAPACK, so that its small entries do not underflow. */
enum { MOST_EXPONENT = 458 };

bsv_eig_pairs bsv_eig_lay_out(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t n = problem->operands[0].rows;
    bsv_eig_pairs pairs = {problem, n, .schur = bsv_schur_lay_out(n, arena)};
    pairs.schur.is_real = !bsv_type_is_complex(problem->type);
    pairs.values = bsv_arena_take(arena, n, sizeof(scalar));
    pairs.vectors = problem->options.values_only ? NULL : pairs.schur.right;
    pairs.misfits = bsv_arena_take(arena, 4 * n, sizeof(double));
    pairs.order = bsv_arena_take(arena, 2 * n, sizeof(int32_t));
    return pairs;
}

bool bsv_eig_load(bsv_eig_pairs *pairs, const bsv_batch *item) {
    const bsv_problem *problem = pairs->problem;
    const int64_t n = pairs->n;
    const strides at = strides_of(problem, n, n);
    scalar *a = pairs->schur.a;
    if (!pairs->schur.is_real)
        bsv_load_dense_z(problem, n, n, item->operands[0], a);
    for (int64_t j = 0; pairs->schur.is_real && j < n; j++)
        for (int64_t i = 0; i < n; i++)
            a[i + j * n] =
                bsv_load_real(problem->type, item->operands[0], i * at.row + j * at.column);
    const double largest = largest_of(a, n * n);
    const int unit = unit_power(largest);
    shift_all(n * n, a, pairs->power = unit + (int)bsv_clamp(-unit, 0, MOST_EXPONENT));
    return isfinite(largest);
}

static bool find_hermitian(const bsv_eig_pairs *pairs) {
    const int64_t n = pairs->n;
    const bsv_schur *schur = &pairs->schur;
    const bsv_eigenpairs own = {n,
                                memcpy(schur->t, schur->a, (size_t)(n * n) * sizeof(scalar)),
                                schur->z,
                                schur->right,
                                schur->scales,
                                pairs->misfits,
                                schur->work,
                                .small = schur->small};
    int power = 0;
    if (!bsv_find_eigenpairs_z(&own, !pairs->vectors, bsv_values_worth_jacobi_z(n, schur->a),
                               &power))
        return false;
    for (int64_t j = 0; j < n; j++)
        pairs->values[j] = ldexp(own.values[j], -power);
    return true;
}

/* Takes the step in the basis of the Schur form, where A − λ I is triangular. It starts with a
 * little of every direction, as the old vector may have none of the best. */
static void mend(const bsv_eig_pairs *pairs, int64_t j, double least_pivot) {
    const int64_t n = pairs->n;
    const bsv_schur *schur = &pairs->schur;
    scalar *v = pairs->vectors + j * n, *y = schur->work;
    scalar *shifted_t = memcpy(schur->spare[1], schur->t, (size_t)(n * n) * sizeof(scalar));
    for (int64_t i = 0; i < n; i++) {
        const scalar pivot = shifted_t[i + i * n] - pairs->values[j];
        shifted_t[i + i * n] = magnitude(pivot) < least_pivot ? least_pivot : pivot;
        v[i] += 0x1p-10 * bsv_random_uniform((uint64_t)j, (uint64_t)i);
    }
    multiply(CblasConjTrans, CblasNoTrans, n, 1, n, schur->z, v, 0, y);
    for (int adjoint = 1; adjoint >= 0; adjoint--) {
        divide_by_triangle(CblasUpper, adjoint, (int)n, shifted_t, 1, y);
        normalize(n, y);
    }
    multiply(CblasNoTrans, CblasNoTrans, n, 1, n, schur->z, y, 0, v);
    if (!schur->is_real)
        return;
    const scalar largest = v[cblas_izamax((int)n, v, 1)];
    for (int64_t i = 0; i < n; i++)
        if (cimag(pairs->values[j]) == 0)
            v[i] = creal(v[i] * conj(largest));
        else
            v[n + i] = conj(v[i]);
    if (cimag(pairs->values[j]) == 0)
        normalize(n, v);
}

static double least_pivot_of(const bsv_schur *schur) {
    return DBL_EPSILON * fmax(largest_of(schur->t, schur->n * schur->n), 1);
}

bool bsv_eig_fit_vectors(bsv_eig_pairs *pairs) {
    if (!bsv_schur_factor(&pairs->schur, 'N'))
        return false;
    pairs->schur.is_real = false; /* so that each vector is found by itself */
    pairs->vectors = memset(pairs->schur.right, 0, (size_t)(pairs->n * pairs->n) * sizeof(scalar));
    for (int64_t j = 0; j < pairs->n; j++)
        mend(pairs, j, least_pivot_of(&pairs->schur));
    return true;
}

bool bsv_eig_find(bsv_eig_pairs *pairs, double *residual) {
    const int64_t n = pairs->n;
    const double good = 4 * bsv_type_epsilon(pairs->problem->type) * sqrt((double)n + 4);
    const bool is_hermitian = equals_its_adjoint(n, pairs->schur.a, 1);
    if (is_hermitian ? find_hermitian(pairs) : bsv_eig_find_balanced(pairs, 'B')) {
        *residual = bsv_eig_residual(pairs);
        if (*residual > good && pairs->vectors && !is_hermitian &&
            bsv_schur_factor(&pairs->schur, 'N')) {
            const double least_pivot = least_pivot_of(&pairs->schur);
            for (int64_t j = 0; j < n; j++)
                if (pairs->misfits[j] > good &&
                    !(pairs->schur.is_real && cimag(pairs->values[j]) < 0))
                    mend(pairs, j, least_pivot);
            *residual = bsv_eig_residual(pairs);
        }
        if (*residual <= fmax(pairs->problem->options.tolerance, good))
            return true;
    }
    if (!bsv_eig_find_balanced(pairs, 'P'))
        return false;
    *residual = bsv_eig_residual(pairs);
    return true;
}
