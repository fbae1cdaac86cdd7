#include "cpu/typed/steps.h"

#include "cpu/typed/condition.h"
#include "cpu/typed/dense_steps.h"
#include "cpu/typed/grading.h"

static bool find_scale(const bsv_problem *problem, const scalar *a, real *scale) {
    const int64_t n = problem->operands[0].rows;
    const bsv_uplo uplo = problem->options.uplo;
    const bool starts_lines = (uplo == BSV_UPLO_LOWER) != problem->options.column_major;
    double largest = uplo == BSV_UPLO_BOTH ? largest_of(a, n * n) : 0;
    for (int64_t i = 0; uplo != BSV_UPLO_BOTH && i < n; i++)
        largest = worse(largest, starts_lines ? largest_of(a + i * n, i + 1)
                                              : largest_of(a + i * n + i, n - i));
    *scale = unit_scale(largest);
    return isfinite(largest);
}

bsv_status TYPED(bsv_load_hermitian)(const bsv_problem *problem, const scalar *a, scalar *scaled,
                                     real *scale) {
    real unit = 1;
    if (!find_scale(problem, a, &unit))
        return BSV_NONFINITE;
    const real applied = scale ? *scale = unit : 1;
    const int64_t n = problem->operands[0].rows;
    const strides at = strides_of(problem, n, n);
    const bsv_uplo uplo = problem->options.uplo;
    double largest2 = 0, asymmetry2 = 0, gap = 0;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const scalar lower = a[i * at.row + j * at.column];
            const scalar mirror = conjugate(a[j * at.row + i * at.column]);
            const scalar entry = (uplo == BSV_UPLO_UPPER ? mirror : lower) * applied;
            scaled[j + i * n] = conjugate(entry);
            scaled[i + j * n] = i == j ? real_part(entry) : entry;
            largest2 = worse(largest2, worse(abs2(lower * unit), abs2(mirror * unit)));
            asymmetry2 = worse(asymmetry2, abs2(lower * unit - mirror * unit));
            gap = worse(gap, largest_part(lower - mirror)); /* which no scale has flushed to 0 */
        }
    const double tolerance = bsv_hermitian_tolerance(problem);
    if (uplo != BSV_UPLO_BOTH)
        return BSV_OK;
    if (asymmetry2 > tolerance * tolerance * largest2)
        return BSV_NOT_HERMITIAN;
    return may_hide_asymmetry(problem, a, sqrt(largest2) / unit, gap) ? BSV_INACCURATE : BSV_OK;
}

scalar TYPED(bsv_apply_phase)(const bsv_problem *problem, int64_t length, scalar *vector) {
    const bsv_phase rule = problem->options.phase;
    double largest = 0;
    for (int64_t i = 0; i < length; i++)
        largest = worse(largest, magnitude(vector[i]));
    const double share =
        rule == BSV_PHASE_LARGEST ? BSV_PHASE_TIE : sqrt(bsv_type_epsilon(problem->type));
    const int64_t step = rule == BSV_PHASE_LAST ? -1 : 1;
    int64_t pivot = rule == BSV_PHASE_LAST ? length - 1 : 0;
    while (magnitude(vector[pivot]) < share * largest)
        pivot += step;
    const real size = (real)magnitude(vector[pivot]);
    const scalar turn = conjugate(vector[pivot]) / size;
    for (int64_t i = 0; i < length; i++)
        vector[i] *= turn;
    vector[pivot] = size;
    return turn;
}

bsv_status TYPED(bsv_factor_cholesky)(int64_t n, scalar *matrix) {
    const lapack_int info =
        LAPACK(potrf)(LAPACK_COL_MAJOR, 'L', (lapack_int)n, matrix, (lapack_int)n);
    clear_triangle(n, true, matrix);
    /* Some builds of LAPACK take the NaN of an overflow for a positive pivot. */
    return info == 0 && isfinite(largest_of(matrix, n * n)) ? BSV_OK : BSV_NOT_POSITIVE_DEFINITE;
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
