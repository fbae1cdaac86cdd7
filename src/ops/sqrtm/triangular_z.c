/* A singular matrix has a root that is a function of it only if its eigenvalue 0 has a full set of
 * eigenvectors. With those eigenvalues last in T, their block is then zero, and so is its root
 * (Higham, Functions of Matrices, 2008, section 6.2). */
#include "ops/sqrtm/triangular.h"

#include "linalg/cpu/dense.h"
#include "linalg/wide/spectral.h"
#include "linalg/wide/triangular_root.h"

static bool is_noise(const bsv_schur *schur, const bsv_function_item *item, int64_t i, int64_t j) {
    return magnitude(schur->t[i + j * schur->n]) <=
           BSV_NEGATIVE_NOISE * bsv_schur_noise(schur, item, i, j);
}

static bool is_negative(scalar value) {
    return cimag(value) == 0 && creal(value) < 0;
}

/* Moves the eigenvalues that may be 0 to the end, and returns the index of the first. One alone
 * stays as it is if it is positive. */
static int64_t gather_zeros(const bsv_schur *schur, const bsv_function_item *item) {
    const int n = (int)schur->n;
    bool *is_zero = (bool *)schur->work, is_needed = false;
    int count = 0, first = n;
    for (int i = 0; i < n; i++) {
        const scalar value = schur->t[i + i * schur->n];
        count += is_zero[i] = is_noise(schur, item, i, i);
        is_needed |= is_zero[i] && (count > 1 || creal(value) <= 0);
    }
    for (int i = n - 1; is_needed && i >= 0; i--)
        if (is_zero[i])
            LAPACK(trexc)(LAPACK_COL_MAJOR, 'V', n, schur->t, n, schur->z, n, i + 1, first--);
    if (is_needed)
        bsv_schur_measure(schur);
    return first;
}

bsv_function_outcome bsv_root_of_schur_form(const bsv_schur *schur, const bsv_function_item *item) {
    const int64_t n = schur->n, first = gather_zeros(schur, item);
    double dropped = 0;
    for (int64_t i = 0; i < first; i++)
        if (schur->is_real && is_negative(schur->t[i + i * n]))
            return (bsv_function_outcome){.status = BSV_UNDEFINED};
    for (int64_t j = first; j < n; j++)
        for (int64_t i = first; i <= j; i++) {
            if (i < j && !is_noise(schur, item, i, j))
                return (bsv_function_outcome){.status = BSV_UNDEFINED};
            dropped += magnitude(schur->t[i + j * n]) * frobenius_norm(n, schur->right + i * n) *
                       frobenius_norm(n, schur->left + j * n);
            schur->t[i + j * n] = 0;
        }
    bsv_triangular_root(n, schur->t, item->checks ? schur->error : NULL);
    return (bsv_function_outcome){.residual = dropped};
}
