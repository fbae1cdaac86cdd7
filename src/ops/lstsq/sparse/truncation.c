#include "ops/lstsq/sparse/truncation.h"

#include <string.h>

enum { MOST_STEPS = 48 };

bsv_truncation TYPED(bsv_truncation_lay_out)(int64_t n, bsv_arena *arena) {
    bsv_truncation self = {n, .most_steps = (int)bsv_min(n, MOST_STEPS)};
    self.basis = bsv_arena_take(arena, (self.most_steps + 1) * n, sizeof(scalar));
    return self;
}

/* The tridiagonal matrix T of Lanczos, and f(T) e₁. */
typedef struct {
    int size;
    double diagonal[MOST_STEPS], beside[MOST_STEPS], image[MOST_STEPS];
} projected_operator;

/* Sets the image for f(μ) = 1 on the dropped values. On the others f is 0, or with `undamps` it is
 * 1 − 1 / (1 − μ). Returns how much the image has changed, or NaN after a failure. */
static double apply_function(projected_operator *t, bool undamps) {
    const int size = t->size;
    double values[MOST_STEPS], beside[MOST_STEPS], vectors[MOST_STEPS * MOST_STEPS],
        work[2 * MOST_STEPS];
    memcpy(values, t->diagonal, sizeof values);
    memcpy(beside, t->beside, sizeof beside);
    if (!isfinite(values[size - 1] + beside[size - 1]) ||
        LAPACKE_dstev_work(LAPACK_COL_MAJOR, 'V', size, values, beside, vectors, size, work) != 0)
        return NAN;
    double change = 0;
    for (int64_t i = 0; i < size; i++) {
        double sum = 0;
        for (int64_t k = 0; k < size; k++) {
            const double of_kept = undamps ? -values[k] / (1 - values[k]) : 0;
            sum += vectors[i + k * size] * (values[k] >= 0.5 ? 1 : of_kept) * vectors[k * size];
        }
        change = worse(change, fabs(sum - t->image[i]));
        t->image[i] = sum;
    }
    return change;
}

/* Adds M times the last vector to the basis, and a row to T. */
static void extend(const bsv_truncation *self, const bsv_sparse_triangle *triangle, double cutoff,
                   projected_operator *t) {
    const int64_t n = self->n;
    const int last = t->size++;
    scalar *next = self->basis + t->size * n, parts[MOST_STEPS];
    for (int64_t i = 0; i < n; i++)
        next[i] = next[i - n] * cutoff * cutoff;
    TYPED(bsv_triangle_divide)(triangle, next);
    for (int pass = 0; pass < 2; pass++) {
        BLAS(gemv)
        (CblasColMajor, CblasConjTrans, (int)n, t->size, BLAS_FACTOR(1), self->basis, (int)n, next,
         1, BLAS_FACTOR(0), parts, 1);
        BLAS(gemv)
        (CblasColMajor, CblasNoTrans, (int)n, t->size, BLAS_FACTOR(-1), self->basis, (int)n, parts,
         1, BLAS_FACTOR(1), next, 1);
        t->diagonal[last] += real_part(parts[last]);
    }
    const double length = t->beside[last] = BLAS_WIDE_NRM2((int)n, next, 1);
    for (int64_t i = 0; length > 0 && i < n; i++)
        next[i] /= length;
}

/* v ← v − f(M) v. Returns the share of its length that v keeps, or NaN after a failure. A small
 * part of v may take some steps to show, so the image must stand still twice. */
static double filter(const bsv_truncation *self, const bsv_sparse_triangle *triangle, double cutoff,
                     bool undamps, scalar *v) {
    const int64_t n = self->n;
    const double length = BLAS_WIDE_NRM2((int)n, v, 1);
    if (length == 0)
        return 1;
    for (int64_t i = 0; i < n; i++)
        self->basis[i] = v[i] / length;
    projected_operator t = {0};
    double change = INFINITY, last_change = INFINITY;
    while (t.size < self->most_steps && worse(change, last_change) > 0x1p-46) {
        extend(self, triangle, cutoff, &t);
        last_change = change;
        change = apply_function(&t, undamps);
        if (!isnan(change) && (t.beside[t.size - 1] <= DBL_EPSILON || t.size == n))
            change = last_change = 0;
    }
    for (int64_t k = 0; k < t.size; k++)
        for (int64_t i = 0; i < n; i++)
            v[i] -= length * t.image[k] * self->basis[i + k * n];
    return worse(change, last_change) <= 0x1p-24 ? BLAS_WIDE_NRM2((int)n, v, 1) / length : NAN;
}

/* Takes the dropped directions out of v. Rounding leaves some of what is removed, so this is
 * repeated while that is most of v. */
static bool project(const bsv_truncation *self, const bsv_sparse_triangle *triangle, double cutoff,
                    scalar *v) {
    enum { MOST_PASSES = 6 };
    double kept = 0;
    for (int pass = 0; pass < MOST_PASSES && kept < 0.5; pass++)
        kept = filter(self, triangle, cutoff, false, v);
    return !isnan(kept);
}

bool TYPED(bsv_divide_truncated)(const bsv_truncation *self, const bsv_sparse_triangle *triangle,
                                 double cutoff, scalar *v) {
    if (!project(self, triangle, cutoff, v))
        return false;
    TYPED(bsv_triangle_divide)(triangle, v);
    return project(self, triangle, cutoff, v) && !isnan(filter(self, triangle, cutoff, true, v));
}
