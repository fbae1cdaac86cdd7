#include "linalg/wide/jacobi.h"

#include <string.h>

#include "cpu/typed/entries.h"

enum { MOST_CYCLES = 100 };

/* (p, q) ← (c p − s̄ q, s p + c q). The complex products are written out, because C's complex
 * multiplication spends time on checking for NaN. */
static void rotate_columns(int64_t n, double c, scalar s, scalar *restrict p, scalar *restrict q) {
    const double re = real_part(s);
    for (int64_t i = 0; i < n; i++) {
        const scalar x = p[i], y = q[i];
        p[i] = c * x - re * y;
        q[i] = c * y + re * x;
        if (BSV_COMPLEX) {
            const double im = imag_part(s);
            p[i] -= scalar_from(im * imag_part(y), -im * real_part(y));
            q[i] += scalar_from(-im * imag_part(x), im * real_part(x));
        }
    }
}

/* Whether column p has an entry that is far above both `size` and the column's diagonal entry. */
static bool has_larger_coupling(int64_t n, int64_t p, double size, const scalar *a) {
    return largest_of(a + p * n, n) / 4 > fmax(size, fabs(real_part(a[p + p * n])));
}

/* Makes entry (p, q) zero by a rotation, unless it is negligible. Returns false if it was
 * negligible.
 *
 * In an indefinite matrix, a small entry may call for a rotation by a large angle, which would mix
 * a far larger entry into a small row. With `may_wait`, such a rotation is put off until the larger
 * entry has been removed. */
static bool annihilate(int64_t n, int64_t p, int64_t q, bool may_wait, scalar *a, scalar *vectors) {
    const double first = real_part(a[p + p * n]), second = real_part(a[q + q * n]);
    const double size = magnitude(a[p + q * n]);
    const double mean = sqrt(fabs(first)) * sqrt(fabs(second));
    if (size <= DBL_EPSILON * mean || size < DBL_MIN)
        return false;
    if (may_wait && size > mean &&
        (has_larger_coupling(n, p, size, a) || has_larger_coupling(n, q, size, a)))
        return true;
    const double half_gap = second / 2 - first / 2;
    const double tangent = size / (half_gap + copysign(hypot(half_gap, size), half_gap));
    const double c = 1 / sqrt(1 + tangent * tangent);
    const scalar s = a[p + q * n] / size * (tangent * c);
    rotate_columns(n, c, s, a + p * n, a + q * n);
    a[p + p * n] = first - tangent * size;
    a[q + q * n] = second + tangent * size;
    a[p + q * n] = a[q + p * n] = 0;
    for (int64_t j = 0; j < n; j++) {
        a[p + j * n] = conjugate(a[j + p * n]);
        a[q + j * n] = conjugate(a[j + q * n]);
    }
    if (vectors)
        rotate_columns(n, c, s, vectors + p * n, vectors + q * n);
    return true;
}

static void swap_strided(int64_t count, scalar *x, scalar *y, int64_t step) {
    for (int64_t at = 0; x != y && at < count * step; at += step) {
        const scalar held = x[at];
        x[at] = y[at];
        y[at] = held;
    }
}

/* Swaps rows and columns to bring one of the diagonal entries p to n − 1 to position p: the largest
 * in magnitude if `by_size` is set, and otherwise the lowest. */
static void bring_forward(int64_t n, int64_t p, bool by_size, scalar *a, scalar *vectors) {
    int64_t best = p;
    for (int64_t i = p + 1; i < n; i++) {
        const double own = real_part(a[i + i * n]), to_beat = real_part(a[best + best * n]);
        if (by_size ? fabs(own) > fabs(to_beat) : own < to_beat)
            best = i;
    }
    swap_strided(n, a + p * n, a + best * n, 1);
    swap_strided(n, a + p, a + best, n);
    if (vectors)
        swap_strided(n, vectors + p * n, vectors + best * n, 1);
}

/* Before row p is rotated, the largest remaining diagonal entry is brought to position p, which
 * saves cycles (de Rijk, SIAM J. Sci. Stat. Comput. 10, 1989). */
bool TYPED(bsv_jacobi_eigh)(int64_t n, scalar *matrix, double *values, scalar *vectors) {
    for (int64_t at = 0; vectors && at < n * n; at++)
        vectors[at] = at % n == at / n;
    bool has_rotated = true;
    for (int cycle = 0; has_rotated && cycle < MOST_CYCLES; cycle++) {
        has_rotated = false;
        for (int64_t p = 0; p < n; p++) {
            bring_forward(n, p, true, matrix, vectors);
            for (int64_t q = p + 1; q < n; q++)
                has_rotated |= annihilate(n, p, q, cycle < MOST_CYCLES / 2, matrix, vectors);
        }
    }
    for (int64_t p = 0; p < n; p++) {
        bring_forward(n, p, false, matrix, vectors);
        values[p] = real_part(matrix[p + p * n]);
    }
    return !has_rotated;
}
