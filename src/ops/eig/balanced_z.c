/* Eigenpairs in four steps: A is balanced, and reduced to its Schur form Z T Zᴴ; substitution gives
 * the vectors of T; and Z and the balancing take them back (Anderson and others, LAPACK Users'
 * Guide, 3rd edition, 1999, section 2.4.5). LAPACK's ?geevx takes all four, unless the reduction of
 * linalg/small/small.h serves. */
#include "linalg/cpu/dense.h"
#include "linalg/small/small.h"
#include "ops/eig/pairs.h"

/* LAPACK stores the vector of a conjugate pair as its real and imaginary `parts`. */
static void join_parts(const bsv_eig_pairs *pairs, const double *parts) {
    const int64_t n = pairs->n;
    for (int64_t j = 0; pairs->vectors && j < n; j++) {
        const double im = cimag(pairs->values[j]);
        for (int64_t at = j * n; at < (j + 1) * n; at++)
            pairs->vectors[at] = im < 0 ? conj(pairs->vectors[at - n])
                                        : scalar_from(parts[at], im > 0 ? parts[at + n] : 0);
    }
}

static bool find_small_real(const bsv_eig_pairs *pairs, char balancing) {
    const int n = (int)pairs->n;
    const bsv_schur *schur = &pairs->schur;
    double *t = bsv_schur_copy_matrix(schur, schur->t),
           *z = pairs->vectors ? (double *)schur->z : NULL;
    lapack_int first = 0, last = 0, found = 0;
    if (LAPACKE_dgebal_work(LAPACK_COL_MAJOR, balancing, n, t, n, &first, &last, schur->scales) !=
            0 ||
        !BSV_SMALL(BSV_REAL, bsv_small_schur)(n, t, z, schur->small))
        return false;
    for (int64_t j = 0; j < n; j++)
        pairs->values[j] = bsv_real_schur_value(n, t, j);
    if (!z)
        return true;
    if (LAPACKE_dtrevc_work(LAPACK_COL_MAJOR, 'R', 'B', NULL, n, t, n, NULL, 1, z, n, n, &found,
                            (double *)schur->work) != 0 ||
        LAPACKE_dgebak_work(LAPACK_COL_MAJOR, balancing, 'R', n, first, last, schur->scales, n, z,
                            n) != 0)
        return false;
    join_parts(pairs, z);
    return true;
}

static bool find_small_complex(const bsv_eig_pairs *pairs, char balancing) {
    const int n = (int)pairs->n;
    const bsv_schur *schur = &pairs->schur;
    scalar *t = bsv_schur_copy_matrix(schur, schur->t), *z = pairs->vectors;
    lapack_int first = 0, last = 0, found = 0;
    if (LAPACK(gebal)(LAPACK_COL_MAJOR, balancing, n, t, n, &first, &last, schur->scales) != 0 ||
        !BSV_SMALL(TYPED, bsv_small_schur)(n, t, z, schur->small))
        return false;
    for (int64_t j = 0; j < n; j++)
        pairs->values[j] = t[j + j * n];
    return !z || (LAPACK(trevc)(LAPACK_COL_MAJOR, 'R', 'B', NULL, n, t, n, NULL, 1, z, n, n, &found,
                                schur->work, schur->real_work) == 0 &&
                  LAPACK(gebak)(LAPACK_COL_MAJOR, balancing, 'R', n, first, last, schur->scales, n,
                                z, n) == 0);
}

static bool find_by_lapack(const bsv_eig_pairs *pairs, char balancing) {
    const int n = (int)pairs->n;
    const bsv_schur *schur = &pairs->schur;
    void *t = bsv_schur_copy_matrix(schur, schur->t);
    const char job = pairs->vectors ? 'V' : 'N';
    double *parts = (double *)schur->z, *re = schur->real_work, *im = re + n, norm = 0;
    lapack_int first = 0, last = 0;
    if (!schur->is_real)
        return LAPACK(geevx)(LAPACK_COL_MAJOR, balancing, 'N', job, 'N', n, t, n, pairs->values,
                             NULL, 1, schur->right, n, &first, &last, schur->scales, &norm,
                             pairs->misfits, pairs->misfits + n, schur->work, BSV_SCHUR_PANEL * n,
                             schur->real_work) == 0;
    if (LAPACKE_dgeevx_work(LAPACK_COL_MAJOR, balancing, 'N', job, 'N', n, t, n, re, im, NULL, 1,
                            parts, n, &first, &last, schur->scales, &norm, pairs->misfits,
                            pairs->misfits + n, (double *)schur->work, 2 * BSV_SCHUR_PANEL * n,
                            pairs->order) != 0)
        return false;
    for (int64_t j = 0; j < n; j++)
        pairs->values[j] = scalar_from(re[j], im[j]);
    join_parts(pairs, parts);
    return true;
}

bool bsv_eig_find_balanced(const bsv_eig_pairs *pairs, char balancing) {
    const bsv_schur *schur = &pairs->schur;
    if (!schur->small || !(schur->is_real ? find_small_real : find_small_complex)(pairs, balancing))
        return find_by_lapack(pairs, balancing);
    for (int64_t j = 0; pairs->vectors && j < pairs->n; j++)
        normalize(pairs->n, pairs->vectors + j * pairs->n);
    return true;
}
