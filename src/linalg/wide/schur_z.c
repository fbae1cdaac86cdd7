#include "linalg/wide/schur.h"

#include <string.h>

#include "linalg/small/small.h"
#include "linalg/wide/stored.h"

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
    schur.work = bsv_arena_take(arena, (BSV_SCHUR_PANEL + 1) * n, sizeof(scalar));
    if (bsv_mul(n, n) <= BSV_SMALL_SCHUR)
        schur.small = bsv_small_lay_out(n, n, sizeof(scalar), arena);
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

scalar bsv_real_schur_value(int64_t n, const double *t, int64_t k) {
    const double *diagonal = t + k + k * n;
    if (k + 1 < n && diagonal[1] != 0)
        return scalar_from(*diagonal, sqrt(fabs(diagonal[1])) * sqrt(fabs(diagonal[n])));
    if (k > 0 && diagonal[-n] != 0)
        return scalar_from(*diagonal, -sqrt(fabs(diagonal[-n])) * sqrt(fabs(diagonal[-1])));
    return *diagonal;
}

void *bsv_schur_copy_matrix(const bsv_schur *schur, void *to) {
    const int64_t count = schur->n * schur->n;
    if (!schur->is_real)
        return memcpy(to, schur->a, (size_t)count * sizeof(scalar));
    for (int64_t at = 0; at < count; at++)
        ((double *)to)[at] = creal(schur->a[at]);
    return to;
}

static bool factor_real(bsv_schur *schur) {
    const int n = (int)schur->n;
    const int64_t count = schur->n * schur->n;
    double *t = bsv_schur_copy_matrix(schur, schur->spare[0]), *z = (double *)schur->spare[1],
           *re = schur->real_work, *im = re + n;
    lapack_int selected = 0;
    if (LAPACKE_dgebal_work(LAPACK_COL_MAJOR, schur->balancing, n, t, n, &schur->first,
                            &schur->last, schur->scales) != 0)
        return false;
    if (!(schur->small && BSV_SMALL(BSV_REAL, bsv_small_schur)(n, t, z, schur->small)) &&
        LAPACKE_dgees_work(LAPACK_COL_MAJOR, 'V', 'N', NULL, n, t, n, &selected, re, im, z, n,
                           (double *)schur->work, BSV_SCHUR_PANEL * n, NULL) != 0)
        return false;
    for (int64_t at = 0; at < count; at++) {
        schur->t[at] = t[at];
        schur->z[at] = z[at];
    }
    for (int k = 0; k < n - 1; k++) {
        const scalar value = bsv_real_schur_value(n, t, k);
        if (cimag(value) > 0)
            split_block(schur, k, value);
    }
    return true;
}

bool bsv_schur_factor(bsv_schur *schur, char balancing) {
    const int n = (int)schur->n;
    lapack_int selected = 0;
    schur->balancing = balancing;
    if (schur->is_real)
        return factor_real(schur);
    bsv_schur_copy_matrix(schur, schur->t);
    return LAPACK(gebal)(LAPACK_COL_MAJOR, balancing, n, schur->t, n, &schur->first, &schur->last,
                         schur->scales) == 0 &&
           ((schur->small &&
             BSV_SMALL(TYPED, bsv_small_schur)(n, schur->t, schur->z, schur->small)) ||
            LAPACK(gees)(LAPACK_COL_MAJOR, 'V', 'N', NULL, n, schur->t, n, &selected, schur->work,
                         schur->z, n, schur->work + n, BSV_SCHUR_PANEL * n, schur->real_work,
                         NULL) == 0);
}
