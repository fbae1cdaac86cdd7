#include "linalg/wide/triangular_root.h"

#include "linalg/cpu/dense.h"

/* x ← x − factor·column. A short column is not worth a call. */
static void subtract_multiple(int64_t count, scalar factor, const scalar *restrict column,
                              scalar *restrict x) {
    enum { LEAST_FOR_BLAS = 16 };
    if (count >= LEAST_FOR_BLAS) {
        BLAS(axpy)((int)count, BLAS_FACTOR(-factor), column, 1, x, 1);
        return;
    }
    const double re = creal(factor), im = cimag(factor);
    for (int64_t i = 0; i < count; i++)
        x[i] -= scalar_from(re * creal(column[i]) - im * cimag(column[i]),
                            re * cimag(column[i]) + im * creal(column[i]));
}

/* Whether the error of eigenvalue k is as large as it is. Its column holds F if it `is_done`, and
 * else E. */
static bool is_near_zero(int64_t n, const scalar *u, const scalar *error, int64_t k, bool is_done) {
    const int64_t at = k + k * n;
    return abs2(u[at]) <= (is_done ? abs2(error[at]) : magnitude(error[at]));
}

/* Near two eigenvalues 0 the derivative is infinite, and an error e has the effect √e. The entry
 * between them is then uncertain as a whole. */
static void carry_error(int64_t n, const scalar *u, scalar *error) {
    for (int64_t j = 0; j < n; j++) {
        scalar *column = error + j * n;
        BLAS(gemv)
        (CblasColMajor, CblasNoTrans, (int)n, (int)j, BLAS_FACTOR(-1), error, (int)n, u + j * n, 1,
         BLAS_FACTOR(1), column, 1);
        for (int64_t i = n - 1; i >= 0; i--) {
            const scalar sum = u[i + i * n] + u[j + j * n];
            const double size = magnitude(column[i]);
            const bool are_small =
                is_near_zero(n, u, error, j, i < j) && is_near_zero(n, u, error, i, i < j);
            if (size != 0)
                column[i] = are_small ? sqrt(size) + magnitude(u[i + j * n]) : column[i] / sum;
            subtract_multiple(i, column[i], u + i * n, column);
        }
    }
}

void bsv_triangular_root(int64_t n, const bool *is_on_cut, scalar *t, scalar *error) {
    for (int64_t j = 0; j < n; j++) {
        scalar *column = t + j * n;
        column[j] = is_on_cut && is_on_cut[j] ? I * csqrt(-column[j]) : csqrt(column[j]);
        for (int64_t i = j - 1; i >= 0; i--)
            if (column[i] != 0)
                subtract_multiple(i, column[i] /= t[i + i * n] + column[j], t + i * n, column);
    }
    if (error)
        carry_error(n, t, error);
}
