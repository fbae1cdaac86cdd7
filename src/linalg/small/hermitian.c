/* The eigenpairs of a small Hermitian matrix: reflections make it real and tridiagonal, and
 * implicit QR steps with Wilkinson's shift make that diagonal (Golub and Van Loan, Matrix
 * Computations, 4th ed., 2013, section 8.3). */
#include "linalg/small/reflections.h"

enum { MOST_STEPS_PER_VALUE = 30 };

typedef struct {
    double *diagonal, *below; /* `below[i]` is between i and i + 1 */
    padded vectors;
} tridiagonal;

static bool is_negligible(const tridiagonal *t, int64_t i) {
    const double unit = DBL_EPSILON / 2;
    return t->below[i] * t->below[i] <=
           unit * unit * fabs(t->diagonal[i] * t->diagonal[i + 1]) + DBL_MIN;
}

/* Sets (c, s) = (f, g) / r, and returns r = ±√(f² + g²). */
static inline double find_rotation(double f, double g, double *c, double *s) {
    double length = sqrt(f * f + g * g), unit = 1;
    if (f * f + g * g <= LEAST_SQUARES) {
        if (g == 0) {
            *c = 1;
            *s = 0;
            return f;
        }
        unit = 0x1p-600;
        length = hypot(f /= unit, g /= unit);
    }
    *c = f / length;
    *s = g / length;
    return length * unit;
}

/* Columns j and j + 1 ← (c x + s y, c y − s x). A real s takes fewer products than the complex
 * one of rotate_columns. */
static void rotate_vectors(padded vectors, int64_t j, double c, double s) {
    pack *x = packs_of(vectors, j), *y = packs_of(vectors, j + 1);
    for (int64_t at = 0; at < packs_for(vectors.rows); at++) {
        const pack old_x = x[at], old_y = y[at];
        x[at] = c * old_x + s * old_y;
        y[at] = c * old_y - s * old_x;
    }
}

/* Takes one step on the rows from `first` to `last`. Each rotation moves a `change` from one
 * diagonal entry to the next, so the trace stays as it is. */
static void take_step(const tridiagonal *t, int64_t first, int64_t last) {
    double *d = t->diagonal, *e = t->below;
    const double half_gap = (d[last - 1] - d[last]) / 2, square = e[last - 1] * e[last - 1];
    const double shift =
        d[last] - square / (half_gap + copysign(sqrt(half_gap * half_gap + square), half_gap));
    double kept = d[first] - shift, c = 1, s = 1, change = 0;
    for (int64_t k = first; k < last; k++) {
        const double coupling = c * e[k], length = find_rotation(kept, s * e[k], &c, &s);
        if (k > first)
            e[k - 1] = length;
        const double top = d[k] - change, turn = (d[k + 1] - top) * s + 2 * c * coupling;
        change = s * turn;
        d[k] = top + change;
        kept = c * turn - coupling;
        if (t->vectors.columns > 0)
            rotate_vectors(t->vectors, k, c, s);
    }
    d[last] -= change;
    e[last - 1] = kept;
}

/* Makes the block of the rows k and k + 1 diagonal by Jacobi's rotation, which rounds less than a
 * step does (Golub and Van Loan, section 8.5.2). */
static void solve_pair(const tridiagonal *t, int64_t k) {
    double *d = t->diagonal + k;
    const double e = t->below[k], half_gap = (d[0] - d[1]) / 2;
    const double tangent = e / (half_gap + copysign(sqrt(half_gap * half_gap + e * e), half_gap));
    const double c = 1 / sqrt(1 + tangent * tangent);
    d[0] += tangent * e;
    d[1] -= tangent * e;
    t->below[k] = 0;
    if (t->vectors.columns > 0)
        rotate_vectors(t->vectors, k, c, c * tangent);
}

static bool make_diagonal(const tridiagonal *t, int64_t n) {
    int64_t steps_left = MOST_STEPS_PER_VALUE * n;
    for (int64_t last = n - 1; last > 0 && steps_left >= 0;) {
        int64_t first = last;
        while (first > 0 && !is_negligible(t, first - 1))
            first--;
        if (first > 0)
            t->below[first - 1] = 0;
        if (first == last) {
            last--;
        } else if (first + 1 == last) {
            solve_pair(t, first);
            last -= 2;
        } else {
            take_step(t, first, last);
            steps_left--;
        }
    }
    return steps_left >= 0;
}

bool FOR_THIS_SET(bsv_small_eigh)(int64_t n, const void *matrix, double *values, void *vectors,
                                  void *work) {
    scalar *room = work;
    const padded a = take_padded(n, n, &room), q = take_padded(n, vectors ? n : 0, &room);
    pad(matrix, a);
    FOR_THIS_SET(bsv_reduce_to_hessenberg)(a, true, q, room);
    const tridiagonal t = {(double *)room, (double *)room + n, q};
    for (int64_t j = 0; j < n; j++) {
        t.diagonal[j] = real_part(*entry(a, j, j));
        if (j + 1 < n)
            t.below[j] = real_part(*entry(a, j + 1, j));
    }
    if (!make_diagonal(&t, n))
        return false;
    for (int64_t j = 0; j < n; j++) {
        int64_t place = 0;
        for (int64_t i = 0; i < n; i++)
            place += i < j ? t.diagonal[i] <= t.diagonal[j] : t.diagonal[i] < t.diagonal[j];
        values[place] = t.diagonal[j];
        if (vectors)
            memcpy((scalar *)vectors + place * n, entry(q, 0, j), (size_t)n * sizeof(scalar));
    }
    return true;
}
