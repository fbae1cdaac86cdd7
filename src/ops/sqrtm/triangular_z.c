/* A singular matrix has a root that is a function of it only if its eigenvalue 0 has a full set of
 * eigenvectors. With those eigenvalues last in T, their block is then zero, and so is its root
 * (Higham, Functions of Matrices, 2008, section 6.2). */
#include "ops/sqrtm/triangular.h"

#include <string.h>

#include "linalg/cpu/dense.h"
#include "linalg/wide/spectral.h"
#include "linalg/wide/triangular_root.h"

/* A small positive eigenvalue may be real, so less counts as noise on that side. */
enum { POSITIVE_NOISE = 3 };

/* Moves the eigenvalues that may be 0 to the end, and returns the index of the first. One alone
 * stays as it is if it is positive. */
static int64_t gather_zeros(const bsv_schur *schur, const bsv_function_item *item) {
    const int n = (int)schur->n;
    bool *is_zero = (bool *)schur->work, is_needed = false;
    int count = 0, first = n;
    if (!bsv_schur_may_be_zero(schur, item, -1, BSV_NEGATIVE_NOISE))
        return n;
    for (int i = 0; i < n; i++) {
        const scalar value = schur->t[i + i * schur->n];
        count += is_zero[i] = bsv_schur_may_be_zero(
            schur, item, i, creal(value) < 0 ? BSV_NEGATIVE_NOISE : POSITIVE_NOISE);
        is_needed |= is_zero[i] && (count > 1 || creal(value) <= 0);
    }
    for (int i = n - 1; is_needed && i >= 0; i--)
        if (is_zero[i] &&
            LAPACK(trexc)(LAPACK_COL_MAJOR, 'V', n, schur->t, n, schur->z, n, i + 1, first--) != 0)
            schur->z[0] = NAN; /* which fails the item */
    if (is_needed)
        bsv_schur_measure(schur);
    return first;
}

/* Returns about the norm of the projector onto the zeros, by which errors in their block grow. */
static double growth_of_zeros(const bsv_schur *schur, int64_t first) {
    const int64_t n = schur->n;
    scalar *coupling =
        memcpy(schur->spare[0], schur->t + first * n, (size_t)((n - first) * n) * sizeof(scalar));
    BLAS(trsm)
    (CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, (int)first, (int)(n - first),
     BLAS_FACTOR(1), schur->t, (int)n, coupling, (int)n);
    double growth = 1;
    for (int64_t j = 0; j < n - first; j++)
        growth = hypot(growth, frobenius_norm(first, coupling + j * n));
    return growth;
}

/* Whether the entries of A that are not 0 differ widely in size. */
static bool has_spread_entries(const bsv_schur *schur) {
    const int64_t count = schur->n * schur->n;
    const double small = 0x1p-20 * largest_of(schur->a, count);
    for (int64_t at = 0; at < count; at++)
        if (schur->a[at] != 0 && largest_part(schur->a[at]) < small)
            return true;
    return false;
}

bsv_function_outcome bsv_root_of_schur_form(const bsv_schur *schur, const bsv_function_item *item) {
    const int64_t n = schur->n, first = gather_zeros(schur, item);
    if (bsv_schur_find_cut(schur, first) && schur->is_real)
        return (bsv_function_outcome){.status = BSV_UNDEFINED};
    const double growth = first < n - 1 ? growth_of_zeros(schur, first) : 1;
    const double of_vectors =
        schur->first < schur->last ? DBL_EPSILON * largest_of(schur->t, n * n) : 0;
    const bool is_spread = first < n && has_spread_entries(schur);
    double dropped = 0;
    for (int64_t j = first; j < n; j++)
        for (int64_t i = first; i <= j; i++) {
            scalar *entry = &schur->t[i + j * n];
            const double size = magnitude(*entry),
                         own_noise = i < j ? bsv_schur_noise(schur, item, i, j) : size,
                         noise = i < j ? own_noise + of_vectors : size;
            if (!(size <= BSV_NEGATIVE_NOISE * growth * noise))
                return (bsv_function_outcome){.status = BSV_UNDEFINED};
            /* A known entry between two unknown values has an unbounded effect on the root. */
            if (is_spread && item->checks && size > 0x1p20 * growth * own_noise)
                return (bsv_function_outcome){.status = BSV_ILL_CONDITIONED};
            dropped += size * frobenius_norm(n, schur->right + i * n) *
                       frobenius_norm(n, schur->left + j * n);
            /* Between two values λ, the root as stored has the entry t / (2 √λ), which may exceed
             * √t. With spread entries, a λ that is mostly error may be far too large. */
            const int64_t at_i = i + i * n, at_j = j + j * n;
            const double value =
                is_spread && bsv_schur_is_beyond_rounding(schur, j)
                    ? magnitude(schur->error[at_j])
                    : fmax(noise, fmax(magnitude(schur->error[at_i]), magnitude(schur->t[at_j])));
            schur->error[i + j * n] += *entry * fmax(relative(size, 4 * value), 1);
            *entry = 0;
        }
    bsv_triangular_root(n, schur->is_on_cut, schur->t, item->checks ? schur->error : NULL);
    return (bsv_function_outcome){.residual = dropped};
}
