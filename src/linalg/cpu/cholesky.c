#include "linalg/cpu/cholesky.h"

#include "linalg/cpu/condition.h"
#include "linalg/cpu/dense.h"

bsv_status TYPED(bsv_factor_cholesky)(int64_t n, scalar *matrix) {
    const lapack_int info =
        LAPACK(potrf)(LAPACK_COL_MAJOR, 'L', (lapack_int)n, matrix, (lapack_int)n);
    clear_triangle(n, true, matrix);
    /* An overflow in a row reaches its pivot, and some builds of LAPACK take NaN for positive. */
    bool are_finite = true;
    for (int64_t i = 0; i < n; i++)
        are_finite &= is_finite(matrix[i + i * n]) != 0;
    return info == 0 && are_finite ? BSV_OK : BSV_NOT_POSITIVE_DEFINITE;
}

typedef struct {
    int n;
    const scalar *factor;
    const real *balance;
} balanced_factor;

static void unbalance(const balanced_factor *self, scalar *x) {
    for (int i = 0; self->balance && i < self->n; i++)
        x[i] /= self->balance[i];
}

/* vector ← (D A D)⁻¹ vector = D⁻¹ A⁻¹ D⁻¹ vector. That matrix is its own adjoint. */
static void divide_by_balanced(const void *factors, bool adjoint, void *vector) {
    (void)adjoint;
    const balanced_factor *self = factors;
    unbalance(self, vector);
    divide_by_factors(BSV_ASSUME_SPD, self->n, self->factor, NULL, false, 1, vector);
    unbalance(self, vector);
}

double TYPED(bsv_cholesky_rcond)(int64_t n, const scalar *matrix, const scalar *factor,
                                 const real *balance, scalar *vector) {
    double norm1 = 0;
    for (int64_t j = 0; j < n; j++) {
        double sum = 0;
        for (int64_t i = 0; i < n; i++)
            sum += magnitude(matrix[i + j * n]) * (balance ? balance[i] : 1);
        norm1 = worse(norm1, sum * (balance ? balance[j] : 1));
    }
    const bsv_inverse inverse = {divide_by_balanced, &(balanced_factor){(int)n, factor, balance},
                                 n};
    return bsv_rcond_of(
        norm1,
        TYPED(bsv_largest_inverse_column)(inverse, bsv_estimate_key(norm1), 1, vector).norm1);
}
