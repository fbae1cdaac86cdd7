/* The residual and the condition of eigenpairs. */
#include <string.h>

#include "linalg/cpu/dense.h"
#include "ops/eig/pairs.h"

static double trace_residual(const bsv_eig_pairs *pairs, double norm) {
    const int64_t n = pairs->n;
    const scalar *a = pairs->schur.a;
    scalar first = 0, second = 0;
    for (int64_t j = 0; j < n; j++) {
        first += a[j + j * n] / norm - pairs->values[j] / norm;
        second -= (pairs->values[j] / norm) * (pairs->values[j] / norm);
        scalar column = 0;
        for (int64_t i = 0; i < n; i++)
            column += a[i + j * n] * a[j + i * n];
        second += column / norm / norm;
    }
    return worse(magnitude(first) / sqrt((double)n), magnitude(second) / 2);
}

double bsv_eig_residual(const bsv_eig_pairs *pairs) {
    const int64_t n = pairs->n;
    const double norm = fmax(frobenius_norm(n * n, pairs->schur.a), 1);
    double residual = trace_residual(pairs, norm);
    if (!pairs->vectors)
        return residual;
    scalar *products = pairs->schur.spare[0];
    multiply(CblasNoTrans, CblasNoTrans, n, n, n, pairs->schur.a, pairs->vectors, 0, products);
    for (int64_t j = 0; j < n; j++) {
        double misfit = 0, length = 0;
        for (int64_t at = j * n; at < (j + 1) * n; at++) {
            misfit += abs2((products[at] - pairs->values[j] * pairs->vectors[at]) / norm);
            length += abs2(pairs->vectors[at]);
        }
        residual = worse(residual, worse(pairs->misfits[j] = sqrt(misfit), fabs(sqrt(length) - 1)));
    }
    return residual;
}

double bsv_eig_rcond(const bsv_eig_pairs *pairs) {
    const int n = (int)pairs->n;
    const bsv_schur *schur = &pairs->schur;
    scalar *inverse =
        memcpy(schur->spare[0], pairs->vectors, (size_t)(pairs->n * n) * sizeof(scalar));
    if (LAPACK(getrf)(LAPACK_COL_MAJOR, n, n, inverse, n, pairs->order) != 0 ||
        LAPACK(getri)(LAPACK_COL_MAJOR, n, inverse, n, pairs->order, schur->spare[1],
                      n * (int)bsv_min(n, 64)) != 0)
        return 0;
    const double condition = one_norm(n, pairs->vectors, 0) * one_norm(n, inverse, 0);
    return isfinite(condition) ? 1 / condition : 0;
}
