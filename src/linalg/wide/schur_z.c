#include "linalg/wide/schur.h"

#include <string.h>

#include "linalg/wide/stored.h"

/* Columns of workspace that let LAPACK use its blocked reductions. */
enum { PANEL = 66 };

bsv_schur bsv_schur_lay_out(int64_t n, bsv_arena *arena) {
    bsv_schur schur = {.n = n};
    scalar **matrices[] = {&schur.a,    &schur.t,     &schur.z,        &schur.right,
                           &schur.left, &schur.error, &schur.spare[0], &schur.spare[1]};
    for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++)
        *matrices[i] = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    schur.rounding = bsv_arena_take(arena, bsv_mul(n, n), sizeof(double));
    schur.is_on_cut = bsv_arena_take(arena, n, sizeof(bool));
    schur.scales = bsv_arena_take(arena, n, sizeof(double));
    schur.real_work = bsv_arena_take(arena, 2 * n, sizeof(double));
    schur.work = bsv_arena_take(arena, (PANEL + 1) * n, sizeof(scalar));
    return schur;
}

int64_t bsv_schur_bytes(int64_t n) {
    bsv_arena arena = {0};
    bsv_schur_lay_out(n, &arena);
    return arena.used;
}

/* (x, y) ← (c x + s y, conj(c) y − s x) for `count` pairs that are `step` apart. */
static void rotate(int64_t count, int64_t step, scalar *x, scalar *y, scalar c, double s) {
    for (int64_t at = 0; at < count * step; at += step) {
        const scalar old = x[at];
        x[at] = c * old + s * y[at];
        y[at] = conj(c) * y[at] - s * old;
    }
}

/* Makes the block [a b; c a] at row k triangular, by the rotation whose first column is its
 * eigenvector (iω, c) for a + iω. */
static void split_block(const bsv_schur *schur, int64_t k, scalar value) {
    const int64_t n = schur->n;
    scalar *t = schur->t, *column = t + k * n;
    const double length = hypot(cimag(value), creal(column[k + 1])),
                 s = creal(column[k + 1]) / length;
    const scalar c = scalar_from(0, cimag(value) / length);
    rotate(n - k, n, column + k, column + k + 1, conj(c), s);
    rotate(k + 2, 1, column, column + n, c, s);
    rotate(n, 1, schur->z + k * n, schur->z + (k + 1) * n, c, s);
    column[k] = value;
    column[k + 1] = 0;
    column[n + k + 1] = conj(value);
}

static bool factor_real(bsv_schur *schur) {
    const int n = (int)schur->n;
    const int64_t count = schur->n * schur->n;
    double *t = (double *)schur->spare[0], *z = (double *)schur->spare[1], *re = schur->real_work,
           *im = re + n;
    lapack_int selected = 0;
    for (int64_t at = 0; at < count; at++)
        t[at] = creal(schur->a[at]);
    if (LAPACKE_dgebal_work(LAPACK_COL_MAJOR, schur->balancing, n, t, n, &schur->first,
                            &schur->last, schur->scales) != 0 ||
        LAPACKE_dgees_work(LAPACK_COL_MAJOR, 'V', 'N', NULL, n, t, n, &selected, re, im, z, n,
                           (double *)schur->work, PANEL * n, NULL) != 0)
        return false;
    for (int64_t at = 0; at < count; at++) {
        schur->t[at] = t[at];
        schur->z[at] = z[at];
    }
    for (int k = 0; k < n - 1; k++)
        if (im[k] > 0)
            split_block(schur, k, scalar_from(re[k], im[k]));
    return true;
}

bool bsv_schur_factor(bsv_schur *schur, char balancing) {
    const int n = (int)schur->n;
    lapack_int selected = 0;
    schur->balancing = balancing;
    if (schur->is_real)
        return factor_real(schur);
    memcpy(schur->t, schur->a, (size_t)(schur->n * n) * sizeof(scalar));
    return LAPACK(gebal)(LAPACK_COL_MAJOR, balancing, n, schur->t, n, &schur->first, &schur->last,
                         schur->scales) == 0 &&
           LAPACK(gees)(LAPACK_COL_MAJOR, 'V', 'N', NULL, n, schur->t, n, &selected, schur->work,
                        schur->z, n, schur->work + n, PANEL * n, schur->real_work, NULL) == 0;
}

static void add_rounding(const bsv_schur *schur) {
    const int n = (int)schur->n;
    const int64_t count = schur->n * n;
    double *a = (double *)schur->spare[0], *right = a + count, *left = (double *)schur->spare[1],
           *product = left + count;
    for (int64_t at = 0; at < count; at++) {
        a[at] = largest_part(schur->a[at]);
        right[at] = largest_part(schur->right[at]);
        left[at] = largest_part(schur->left[at]);
    }
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, right, n, 0, product,
                n);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, n, n, n, DBL_EPSILON, left, n, product, n,
                0, schur->rounding, n);
    for (int64_t at = 0; at < count; at++)
        schur->error[at] += schur->rounding[at] * bsv_random_uniform(0, (uint64_t)at);
}

void bsv_schur_measure(const bsv_schur *schur) {
    const int n = (int)schur->n;
    const size_t bytes = (size_t)(schur->n * n) * sizeof(scalar);
    for (int is_left = 0; is_left < 2; is_left++)
        LAPACK(gebak)
    (LAPACK_COL_MAJOR, schur->balancing, is_left ? 'L' : 'R', n, schur->first, schur->last,
     schur->scales, n, memcpy(is_left ? schur->left : schur->right, schur->z, bytes), n);
    multiply(CblasNoTrans, CblasNoTrans, n, n, n, schur->a, schur->right, 0, schur->spare[0]);
    multiply(CblasConjTrans, CblasNoTrans, n, n, n, schur->left, schur->spare[0], 1,
             memcpy(schur->error, schur->t, bytes));
    add_rounding(schur);
}

double bsv_schur_noise(const bsv_schur *schur, const bsv_function_item *item, int64_t i,
                       int64_t j) {
    const int64_t n = schur->n;
    double *left = schur->real_work,
           noise = 2 * magnitude(schur->error[i + j * n]) + schur->rounding[i + j * n];
    for (int64_t p = 0; p < n; p++)
        left[p] = magnitude(schur->left[p + i * n]);
    for (int64_t q = 0; q < n; q++)
        noise += cblas_ddot((int)n, left, 1, item->uncertainty + q * n, 1) *
                 magnitude(schur->right[q + j * n]);
    return noise;
}

/* Returns Σ (|leftᵢ| errorᵢⱼ |rightⱼ|)², which is the variance of leftᴴ Δ right for independent
 * errors. */
static double variance_of(const bsv_schur *schur, const scalar *left, const double *errors,
                          const scalar *right) {
    const int64_t n = schur->n;
    double squares = 0, *sizes = schur->real_work;
    for (int64_t p = 0; p < n; p++)
        sizes[p] = magnitude(left[p]);
    for (int64_t q = 0; q < n; q++) {
        const double size = magnitude(right[q]);
        for (int64_t p = 0; p < n; p++) {
            const double term = sizes[p] * errors[p + q * n] * size;
            squares += term * term;
        }
    }
    return squares;
}

/* Whether errors Δ in T may make T − z I singular. With x = (T − z I)⁻¹ b of norm 1, for a random
 * b, and y = (T − z I)⁻ᴴ x, they do if yᴴ Δ x reaches 1. They are `factor` times those of the
 * computation, and of A's `uncertainty` unless that is NULL. */
static bool may_have_value(const bsv_schur *schur, scalar z, const double *uncertainty,
                           double factor) {
    const int64_t n = schur->n;
    scalar *shifted_t = memcpy(schur->spare[0], schur->t, (size_t)(n * n) * sizeof(scalar));
    scalar *x = schur->work + n, *y = x + n, *right = y + n, *left = right + n;
    const double scale = largest_of(schur->t, n * n);
    for (int64_t i = 0; i < n; i++) {
        if ((shifted_t[i + i * n] -= z) == 0)
            return true;
        x[i] = scale * bsv_random_uniform(1, (uint64_t)i);
    }
    divide_by_triangle(CblasUpper, false, (int)n, shifted_t, 1, x);
    const double length = frobenius_norm(n, x);
    for (int64_t i = 0; i < n; i++)
        y[i] = x[i] /= length;
    divide_by_triangle(CblasUpper, true, (int)n, shifted_t, 1, y);
    multiply(CblasNoTrans, CblasNoTrans, n, 1, n, schur->error, x, 0, right);
    scalar measured = 0;
    for (int64_t i = 0; i < n; i++)
        measured += conj(y[i]) * right[i];
    multiply(CblasNoTrans, CblasNoTrans, n, 1, n, schur->right, x, 0, right);
    multiply(CblasNoTrans, CblasNoTrans, n, 1, n, schur->left, y, 0, left);
    const double squares = abs2(measured) + variance_of(schur, y, schur->rounding, x) +
                           (uncertainty ? variance_of(schur, left, uncertainty, right) : 0);
    return !(factor * sqrt(squares) < 1);
}

/* No matrix is likely to have another eigenvalue at just this share of the way. */
#define ON_THE_WAY M_LOG10E

bool bsv_schur_may_be_zero(const bsv_schur *schur, const bsv_function_item *item, int64_t i,
                           double factor) {
    const scalar value = i < 0 ? 0 : schur->t[i + i * schur->n];
    /* An exact eigenvalue that is smaller still would hide this one from the test below. */
    for (int64_t k = i < 0 ? 0 : i; k < (i < 0 ? schur->n : i + 1); k++) {
        const int64_t at = k + k * schur->n;
        if (magnitude(schur->t[at]) <= factor * (magnitude(schur->error[at]) + schur->rounding[at]))
            return true;
    }
    return may_have_value(schur, ON_THE_WAY * value, item->uncertainty, factor) &&
           (value == 0 || may_have_value(schur, 0, item->uncertainty, factor));
}

bool bsv_schur_find_cut(const bsv_schur *schur, int64_t count) {
    enum { FACTOR = 8 };
    bool has_any = false;
    for (int64_t i = 0; i < schur->n; i++) {
        const scalar value = schur->t[i + i * schur->n];
        const double re = creal(value), im = cimag(value);
        /* The permutation alone finds the eigenvalues of a triangular matrix, so they are exact. */
        const bool is_doubtful = im < 0 && -im < -re && schur->first < schur->last;
        has_any |= schur->is_on_cut[i] =
            i < count && re < 0 &&
            (im == 0 || (is_doubtful && may_have_value(schur, re, NULL, FACTOR) &&
                         may_have_value(schur, scalar_from(re, ON_THE_WAY * im), NULL, FACTOR)));
    }
    return has_any;
}

/* Replaces `matrix` by R `matrix` Lᴴ, and returns the norm of that. */
static double restore(const bsv_schur *schur, scalar *matrix) {
    const int64_t n = schur->n;
    multiply(CblasNoTrans, CblasNoTrans, n, n, n, schur->right, matrix, 0, schur->spare[0]);
    multiply(CblasNoTrans, CblasConjTrans, n, n, n, schur->spare[0], schur->left, 0, matrix);
    return frobenius_norm(n * n, matrix);
}

static bsv_function_outcome attempt(const bsv_function_item *item,
                                    bsv_triangular_function *function, char balancing) {
    const int64_t n = item->n;
    bsv_arena scratch = item->scratch;
    bsv_schur schur = bsv_schur_lay_out(n, &scratch);
    schur.is_real = !bsv_type_is_complex(item->problem->type);
    for (int64_t at = 0; at < n * n; at++)
        schur.a[at] = schur.is_real ? ((const double *)item->a)[at] : ((const scalar *)item->a)[at];
    if (!bsv_schur_factor(&schur, balancing))
        return (bsv_function_outcome){.status = BSV_NO_CONVERGENCE};
    bsv_schur_measure(&schur);
    bsv_function_outcome outcome = function(&schur, item);
    if (outcome.status != BSV_OK)
        return outcome;
    const double norm = restore(&schur, schur.t);
    if (!isfinite(norm))
        return (bsv_function_outcome){.status = BSV_NONFINITE};
    outcome.error = item->checks ? relative(restore(&schur, schur.error), norm) : 0;
    for (int64_t at = 0; schur.is_real && at < n * n; at++)
        ((double *)item->x)[at] = creal(schur.t[at]);
    if (!schur.is_real)
        memcpy(item->x, schur.t, (size_t)(n * n) * sizeof(scalar));
    return outcome;
}

bsv_function_outcome bsv_schur_function(const bsv_function_item *item,
                                        bsv_triangular_function *function,
                                        bsv_function_check *residual_of) {
    bsv_function_outcome outcome = {0};
    for (const char *balancing = "BP"; *balancing; balancing++) {
        outcome = attempt(item, function, *balancing);
        if (outcome.status != BSV_OK && outcome.status != BSV_NO_CONVERGENCE)
            break;
        outcome.residual =
            outcome.status == BSV_OK && item->checks ? residual_of(item, outcome.residual) : 0;
        if (outcome.status == BSV_OK && outcome.residual <= item->problem->options.tolerance)
            break;
    }
    return outcome;
}
