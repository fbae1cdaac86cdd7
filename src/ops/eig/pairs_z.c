/* LAPACK's ?geevx balances A, and then finds its Schur form and eigenvectors. Balancing gives the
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

/* Columns of workspace, which is what a bsv_schur has. */
enum { PANEL = 66 };

/* A is scaled to a largest entry near 1, or near this if that would make small entries underflow.
 */
enum { MOST_EXPONENT = 400 };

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
                                schur->work};
    int power = 0;
    if (!bsv_find_eigenpairs_z(&own, !pairs->vectors, bsv_values_worth_jacobi_z(n, schur->a),
                               &power))
        return false;
    for (int64_t j = 0; j < n; j++)
        pairs->values[j] = ldexp(own.values[j], -power);
    return true;
}

/* LAPACK stores the vector of a conjugate pair as its real and imaginary parts. */
static bool find_real(const bsv_eig_pairs *pairs, char balancing) {
    const int n = (int)pairs->n;
    const bsv_schur *schur = &pairs->schur;
    double *a = (double *)schur->t, *parts = (double *)schur->z, *re = schur->real_work,
           *im = re + n, norm = 0;
    lapack_int first = 0, last = 0;
    for (int64_t at = 0; at < pairs->n * n; at++)
        a[at] = creal(schur->a[at]);
    if (LAPACKE_dgeevx_work(LAPACK_COL_MAJOR, balancing, 'N', pairs->vectors ? 'V' : 'N', 'N', n, a,
                            n, re, im, NULL, 1, parts, n, &first, &last, schur->scales, &norm,
                            pairs->misfits, pairs->misfits + n, (double *)schur->work,
                            2 * PANEL * n, pairs->order) != 0)
        return false;
    for (int64_t j = 0; j < n; j++) {
        pairs->values[j] = scalar_from(re[j], im[j]);
        for (int64_t at = j * n; pairs->vectors && at < (j + 1) * n; at++)
            pairs->vectors[at] = im[j] < 0 ? conj(pairs->vectors[at - n])
                                           : scalar_from(parts[at], im[j] > 0 ? parts[at + n] : 0);
    }
    return true;
}

static bool find_balanced(const bsv_eig_pairs *pairs, char balancing) {
    const int n = (int)pairs->n;
    const bsv_schur *schur = &pairs->schur;
    lapack_int first = 0, last = 0;
    double norm = 0;
    if (schur->is_real)
        return find_real(pairs, balancing);
    memcpy(schur->t, schur->a, (size_t)(pairs->n * n) * sizeof(scalar));
    return LAPACK(geevx)(LAPACK_COL_MAJOR, balancing, 'N', pairs->vectors ? 'V' : 'N', 'N', n,
                         schur->t, n, pairs->values, NULL, 1, schur->right, n, &first, &last,
                         schur->scales, &norm, pairs->misfits, pairs->misfits + n, schur->work,
                         PANEL * n, schur->real_work) == 0;
}

static void normalize(int64_t n, scalar *vector) {
    const double length = frobenius_norm(n, vector);
    for (int64_t i = 0; i < n; i++)
        vector[i] /= length;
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
    if (is_hermitian ? find_hermitian(pairs) : find_balanced(pairs, 'B')) {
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
    if (!find_balanced(pairs, 'P'))
        return false;
    *residual = bsv_eig_residual(pairs);
    return true;
}
