#include "ops/lstsq/sparse/triangle.h"

#include <string.h>

/* An entry below this is dropped, so that its square cannot underflow. The largest are about 1. */
#define NEGLIGIBLE 0x1p-500

bsv_sparse_triangle TYPED(bsv_triangle_lay_out)(const bsv_problem *problem, bsv_arena *arena) {
    const bsv_fronts *fronts = &problem->analysis->fronts;
    bsv_sparse_triangle self = {fronts, .w = bsv_tall_pattern_of(problem->pattern)};
    const int64_t n = self.w.columns, widest = fronts->widest;
    self.matrix = bsv_arena_take(arena, problem->pattern->count, sizeof(scalar));
    self.row_scale = bsv_arena_take(arena, self.w.rows, sizeof(double));
    self.column_scale = bsv_arena_take(arena, n, sizeof(double));
    self.start = bsv_arena_take(arena, n + 1, sizeof(int64_t));
    self.column = bsv_arena_take(arena, fronts->entries, sizeof(int32_t));
    self.values = bsv_arena_take(arena, fronts->entries, sizeof(scalar));
    self.front = bsv_arena_take(arena, widest * (widest + 1) / 2, sizeof(scalar));
    self.stack = bsv_arena_take(arena, fronts->stacked, sizeof(scalar));
    self.row = bsv_arena_take(arena, widest, sizeof(scalar));
    self.local = bsv_arena_take(arena, n, sizeof(int32_t));
    self.waiting = bsv_arena_take(arena, n, sizeof(int32_t));
    self.ordered = bsv_arena_take(arena, n, sizeof(scalar));
    return self;
}

/* Returns row k of a packed triangle of that `size`, from its diagonal on. A row whose diagonal is
 * zero is empty. */
static scalar *row_of(scalar *triangle, int64_t size, int64_t k) {
    return triangle + k * size - k * (k - 1) / 2;
}

/* Rotates the rows `kept` and `given` of `length` entries, so that the first of `given` becomes
 * zero. Returns the sign of what is left of it, which was `sign`. The hyperbolic rotation has the
 * mixed form of Bojanczyk, Brent, Van Dooren and de Hoog, SIAM J. Sci. Stat. Comput. 8, 1987. */
static double rotate(int64_t length, scalar *restrict kept, scalar *restrict given, double sign) {
    const double own_sign = copysign(1, real_part(kept[0])), a = fabs(real_part(kept[0]));
    double b = magnitude(given[0]);
    const scalar turn = conjugate(given[0]) / b;
    if (own_sign == sign) {
        const double size = sqrt(a * a + b * b), cosine = a / size;
        const scalar sine = turn * (b / size);
        for (int64_t k = 1; k < length; k++) {
            const scalar old = kept[k];
            kept[k] = cosine * old + sine * given[k];
            given[k] = cosine * given[k] - conjugate(sine) * old;
        }
        kept[0] = sign * size;
        return sign;
    }
    b *= a == b ? 1 - DBL_EPSILON : 1;
    const bool swaps = b > a;
    const double size = sqrt(fabs(a - b)) * sqrt(a + b);
    const double ratio = fmin(a, b) / fmax(a, b), cosine = size / fmax(a, b);
    for (int64_t k = 1; k < length; k++) {
        const scalar larger = swaps ? turn * given[k] : kept[k],
                     smaller = swaps ? kept[k] : turn * given[k];
        kept[k] = (larger - ratio * smaller) / cosine;
        given[k] = cosine * smaller - ratio * kept[k];
    }
    kept[0] = (swaps ? sign : own_sign) * size;
    return swaps ? own_sign : sign;
}

/* Merges `self->row` from its entry `first` on into the front of that `size`, and leaves it zero.
 */
static void merge_row(const bsv_sparse_triangle *self, int64_t size, int64_t first, double sign) {
    scalar *row = self->row;
    for (int64_t k = first; k < size; row[k++] = 0) {
        if (largest_part(row[k]) < NEGLIGIBLE)
            continue;
        scalar *kept = row_of(self->front, size, k);
        if (kept[0] != 0) {
            sign = rotate(size - k, kept, row + k, sign);
            continue;
        }
        const scalar turn = conjugate(row[k]) / magnitude(row[k]);
        kept[0] = sign * magnitude(row[k]);
        for (int64_t at = k + 1; at < size; at++)
            kept[at - k] = turn * row[at];
        memset(row + k, 0, (size_t)(size - k) * sizeof *row);
        return;
    }
}

/* Merges the triangle `remainder` that the front of row `child` has left. */
static void merge_remainder(const bsv_sparse_triangle *self, int64_t size, int32_t child,
                            scalar *remainder) {
    const int32_t *columns = self->column + self->start[child] + 1;
    const int64_t length = self->fronts->length[child] - 1;
    for (int64_t k = 0; k < length; k++) {
        const scalar *own = row_of(remainder, length, k);
        if (own[0] == 0)
            continue;
        self->row[self->local[columns[k]]] = fabs(real_part(own[0]));
        for (int64_t at = k + 1; at < length; at++)
            self->row[self->local[columns[at]]] = own[at - k];
        merge_row(self, size, self->local[columns[k]], copysign(1, real_part(own[0])));
    }
}

/* Merges the rows of W that start in column j, and the row of its damping. */
static void merge_new_rows(const bsv_sparse_triangle *self, int64_t size, int32_t j,
                           double damping) {
    const bsv_fronts *fronts = self->fronts;
    for (int32_t k = fronts->first_row[j]; k < fronts->first_row[j + 1]; k++) {
        const int32_t i = fronts->sorted_rows[k];
        for (int32_t at = self->w.row_start[i]; at < self->w.row_start[i + 1]; at++) {
            const int32_t own = self->w.column[at];
            self->row[self->local[fronts->place[own]]] =
                self->matrix[at] * self->row_scale[i] * self->column_scale[own];
        }
        merge_row(self, size, self->local[j], 1);
    }
    self->row[self->local[j]] = fabs(damping);
    if (damping != 0)
        merge_row(self, size, self->local[j], copysign(1, damping));
}

int32_t TYPED(bsv_triangle_factor)(const bsv_sparse_triangle *self, double damping) {
    const bsv_fronts *fronts = self->fronts;
    int32_t waiting = 0, negatives = 0;
    int64_t size = 0; /* of the front */
    scalar *top = self->stack;
    memset(self->row, 0, (size_t)fronts->widest * sizeof(scalar));
    for (int32_t j = 0; j < self->w.columns; j++) {
        if (!bsv_continues_front(fronts, j)) {
            if (j > 0 && fronts->parent[j - 1] >= 0) {
                self->waiting[waiting++] = j - 1;
                memcpy(top, row_of(self->front, size, self->local[j - 1] + 1),
                       (size_t)bsv_remainder_of(fronts, j - 1) * sizeof *top);
                top += bsv_remainder_of(fronts, j - 1);
            }
            size = fronts->length[j];
            memset(self->front, 0, (size_t)(size * (size + 1) / 2) * sizeof(scalar));
            for (int32_t k = 0; k < size; k++)
                self->local[self->column[self->start[j] + k]] = k;
        }
        while (waiting > 0 && fronts->parent[self->waiting[waiting - 1]] == j) {
            const int32_t child = self->waiting[--waiting];
            top -= bsv_remainder_of(fronts, child);
            merge_remainder(self, size, child, top);
        }
        merge_new_rows(self, size, j, damping);
        const scalar *finished = row_of(self->front, size, self->local[j]);
        memcpy(self->values + self->start[j], finished,
               (size_t)fronts->length[j] * sizeof *finished);
        negatives += real_part(finished[0]) < 0;
    }
    return isfinite(largest_of(self->values, fronts->entries)) ? negatives : -1;
}

void TYPED(bsv_triangle_divide)(const bsv_sparse_triangle *self, scalar *v) {
    const int32_t n = self->w.columns, *place = self->fronts->place;
    scalar *y = self->ordered;
    for (int32_t j = 0; j < n; j++)
        y[place[j]] = v[j];
    for (int32_t j = 0; j < n; j++) {
        const scalar known = y[j] /= real_part(self->values[self->start[j]]);
        for (int64_t at = self->start[j] + 1; at < self->start[j + 1]; at++)
            y[self->column[at]] -= conjugate(self->values[at]) * known;
    }
    for (int32_t j = n - 1; j >= 0; j--) {
        scalar sum = y[j];
        for (int64_t at = self->start[j] + 1; at < self->start[j + 1]; at++)
            sum -= self->values[at] * y[self->column[at]];
        y[j] = sum / real_part(self->values[self->start[j]]);
    }
    for (int32_t j = 0; j < n; j++)
        v[j] = y[place[j]];
}
