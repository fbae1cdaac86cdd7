#include "ops/eigh/sparse/lanczos.h"

#include <string.h>

/* The basis is multiplied by a small matrix this many rows at a time. */
enum { PANEL_ROWS = 512 };

/* LAPACK's workspace for each row of H. */
enum { WORK_PER_ROW = 34 };

bsv_lanczos TYPED(bsv_lanczos_lay_out)(int64_t n, int most_locked, int most_wanted,
                                       bsv_arena *arena) {
    enum { SPARE_VECTORS = 20 };
    const int64_t size = bsv_min(INT64_C(2) * most_wanted + SPARE_VECTORS, n) + BSV_LANCZOS_BLOCK;
    const int64_t all = bsv_min(most_locked + size, n + BSV_LANCZOS_BLOCK);
    bsv_lanczos self = {.n = n, .most_size = (int)size};
    self.vectors = bsv_arena_take(arena, bsv_mul(all, n), sizeof(scalar));
    self.h = bsv_arena_take(arena, size * size, sizeof(scalar));
    self.thetas = bsv_arena_take(arena, size, sizeof(double));
    self.errors = bsv_arena_take(arena, size, sizeof(double));
    self.ritz = bsv_arena_take(arena, size * size, sizeof(scalar));
    self.weighted = bsv_arena_take(arena, n, sizeof(scalar));
    self.parts = bsv_arena_take(arena, all, sizeof(scalar));
    self.panel = bsv_arena_take(arena, bsv_max(PANEL_ROWS, size) * size, sizeof(scalar));
    self.work = bsv_arena_take(arena, WORK_PER_ROW * size, sizeof(scalar));
    self.real_work = bsv_arena_take(arena, 3 * size, sizeof(double));
    return self;
}

/* Returns √(vᴴB v), and leaves B v in `weighted`. */
static double length_of(const bsv_lanczos *self, const scalar *v) {
    TYPED(bsv_times_b)(self->shifted->pencil, v, self->weighted);
    return sqrt(fabs(cblas_ddot((int)self->n * (1 + BSV_COMPLEX), (const double *)v, 1,
                                (const double *)self->weighted, 1)));
}

/* Takes from `v` its parts along the vectors from `first` up to `stop`, and adds those along the
 * basis to `column` unless that is NULL. `weighted` holds B v. Returns the new length. */
static double take_parts(const bsv_lanczos *self, int first, int stop, scalar *v, scalar *column) {
    const int n = (int)self->n;
    BLAS(gemv)
    (CblasColMajor, CblasConjTrans, n, stop - first, BLAS_FACTOR(1), vector_at(self, first), n,
     self->weighted, 1, BLAS_FACTOR(0), self->parts, 1);
    BLAS(gemv)
    (CblasColMajor, CblasNoTrans, n, stop - first, BLAS_FACTOR(-1), vector_at(self, first), n,
     self->parts, 1, BLAS_FACTOR(1), v, 1);
    for (int k = (int)bsv_max(first, self->locked); column && k < stop; k++)
        column[k - self->locked] += self->parts[k - first];
    return length_of(self, v);
}

/* Repeats that for all vectors up to `stop` until `v` keeps most of its `length`, and normalizes
 * it. Returns the length before that, or 0 if it lies in their span. */
static double orthonormalize(const bsv_lanczos *self, int stop, double length, scalar *v,
                             scalar *column) {
    enum { MOST_PASSES = 5 };
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        const double before = length;
        length = take_parts(self, 0, stop, v, column);
        if (length > 0.7 * before) {
            for (int64_t i = 0; i < self->n; i++)
                v[i] *= 1 / length;
            return length;
        }
    }
    return isnan(length) ? length : 0;
}

bool TYPED(bsv_lanczos_deflate)(const bsv_lanczos *self, scalar *v) {
    return orthonormalize(self, self->locked, length_of(self, v), v, NULL) > 0;
}

static bool has_room(const bsv_lanczos *self) {
    return self->locked + self->size < self->shifted->pencil->massive_rows;
}

/* Adds a vector to the basis. Its rows without mass, which T does not see, could grow without
 * bound, and so are kept zero. */
static void accept(bsv_lanczos *self, const scalar *v) {
    const double *mass = self->shifted->pencil->mass;
    scalar *place = vector_at(self, self->locked + self->size++);
    for (int64_t i = 0; i < self->n; i++)
        place[i] = mass[i] > 0 ? v[i] : 0;
}

/* `v` is scratch, and may be the place of the new vector. */
static void add_random_vector(bsv_lanczos *self, scalar *v) {
    const double *mass = self->shifted->pencil->mass;
    const uint64_t key = bsv_random_bits(bsv_estimate_key(self->shifted->shift), self->starts++);
    for (int64_t i = 0; i < self->n; i++)
        v[i] = mass[i] > 0 ? bsv_random_uniform(key, (uint64_t)i) / sqrt(mass[i]) : 0;
    if (orthonormalize(self, self->locked + self->size, length_of(self, v), v, NULL) > 0)
        accept(self, v);
}

static scalar *column_of_h(const bsv_lanczos *self, int64_t j) {
    return self->h + j * self->most_size;
}

static void clear_h(const bsv_lanczos *self) {
    memset(self->h, 0, (size_t)self->most_size * (size_t)self->most_size * sizeof *self->h);
}

void TYPED(bsv_lanczos_start)(bsv_lanczos *self) {
    self->size = self->done = self->coupled = 0;
    clear_h(self);
    for (int k = 0; k < BSV_LANCZOS_BLOCK && has_room(self); k++)
        add_random_vector(self, vector_at(self, self->locked + self->size));
}

/* Applies T to the next block, and makes another from the products. */
static void extend(bsv_lanczos *self) {
    const int first = self->done, count = self->size - first;
    scalar *products = vector_at(self, self->locked + self->size);
    TYPED(bsv_shifted_apply)
    (self->shifted, count, vector_at(self, self->locked + first), false, products);
    for (int k = 0; k < count; k++) {
        scalar *v = products + k * self->n, *column = column_of_h(self, first + k);
        const int stop = self->locked + self->size;
        length_of(self, v);
        const double rough = take_parts(self, self->locked + self->coupled, stop, v, column);
        if (!has_room(self))
            continue;
        column[self->size] = orthonormalize(self, stop, rough, v, column);
        if (column[self->size] != 0)
            accept(self, v);
        else
            add_random_vector(self, v);
    }
    self->coupled = first;
    self->done = first + count;
}

/* Finds the Ritz pairs. Returns false if that fails. */
static bool find_ritz_pairs(const bsv_lanczos *self) {
    const int64_t m = self->done;
    scalar *found = self->panel;
    double *ascending = self->errors;
    for (int64_t j = 0; j < m; j++)
        memcpy(found + j * m, column_of_h(self, j), (size_t)m * sizeof *found);
    if (!isfinite(largest_of(found, m * m)) ||
        LAPACK_HEEV(LAPACK_COL_MAJOR, 'V', 'U', (int)m, found, (int)m, ascending, self->work,
                    WORK_PER_ROW * self->most_size IF_COMPLEX(, self->real_work)) != 0)
        return false;
    for (int64_t k = 0, low = 0, high = m - 1; k < m; k++) {
        const int64_t next = fabs(ascending[low]) > fabs(ascending[high]) ? low++ : high--;
        self->thetas[k] = ascending[next];
        memcpy(self->ritz + k * m, found + next * m, (size_t)m * sizeof *found);
    }
    for (int64_t k = 0; k < m; k++) {
        self->errors[k] = 0;
        for (int64_t i = m; i < self->size; i++) {
            scalar part = 0;
            for (int64_t j = self->coupled; j < m; j++)
                part += column_of_h(self, j)[i] * self->ritz[k * m + j];
            self->errors[k] = hypot(self->errors[k], magnitude(part));
        }
    }
    return true;
}

/* The stiffness is at least about 1, so a relative error ε of a Ritz pair leaves a residual of
 * ε / |θ| at most. Rounding in H adds eps·|θ₀ / θ| to that error, where θ₀ is the largest.
 *
 * A first cycle aims at more than a small residual, for the sake of the vectors. That may be out of
 * reach, as rounding spreads the copies of a value that is very near the shift. */
static bsv_lanczos_progress assess(const bsv_lanczos *self, int wanted, bool is_first_cycle) {
    if (!find_ritz_pairs(self))
        return (bsv_lanczos_progress){.has_broken_down = true};
    int k = 0;
    for (; k < wanted && k < self->done; k++) {
        const double size = fabs(self->thetas[k]), gain = fmin(fmax(size, 1), 0x1p9);
        if (size * 8 * gain < fabs(self->thetas[0]))
            return (bsv_lanczos_progress){k, .is_finished = true};
        if (!(self->errors[k] <= 0x1p-49 * (is_first_cycle || size < 0x1p24 ? gain : size) * size))
            break;
    }
    return (bsv_lanczos_progress){k, .is_finished = k == wanted || self->size == self->done};
}

/* Replaces the start of the basis by the first `count` Ritz vectors. */
static void rotate(const bsv_lanczos *self, int count) {
    scalar *basis = vector_at(self, self->locked);
    for (int64_t first = 0; first < self->n; first += PANEL_ROWS) {
        const int rows = (int)bsv_min(PANEL_ROWS, self->n - first);
        BLAS(gemm)
        (CblasColMajor, CblasNoTrans, CblasNoTrans, rows, count, self->done, BLAS_FACTOR(1),
         basis + first, (int)self->n, self->ritz, self->done, BLAS_FACTOR(0), self->panel, rows);
        for (int64_t k = 0; k < count; k++)
            memcpy(basis + k * self->n + first, self->panel + k * rows,
                   (size_t)rows * sizeof *basis);
    }
}

static void restart(bsv_lanczos *self, int wanted) {
    const int kept = wanted + (self->done - wanted) / 3, next = self->size - self->done;
    rotate(self, kept);
    memmove(vector_at(self, self->locked + kept), vector_at(self, self->locked + self->done),
            (size_t)(next * self->n) * sizeof(scalar));
    clear_h(self);
    for (int k = 0; k < kept; k++)
        column_of_h(self, k)[k] = self->thetas[k];
    self->coupled = 0;
    self->done = kept;
    self->size = kept + next;
}

static bool is_full(const bsv_lanczos *self) {
    return self->size + BSV_LANCZOS_BLOCK > self->most_size;
}

bsv_lanczos_progress TYPED(bsv_lanczos_cycle)(bsv_lanczos *self, int wanted) {
    if (self->size == self->done)
        return (bsv_lanczos_progress){.has_broken_down = true};
    const bool is_first_cycle = !is_full(self);
    if (!is_first_cycle)
        restart(self, wanted);
    bsv_lanczos_progress progress = {0};
    while (!progress.is_finished && !progress.has_broken_down && !is_full(self)) {
        const int next_look = self->done + self->done / 8;
        do
            extend(self);
        while (self->done < next_look && self->size > self->done && !is_full(self));
        progress = assess(self, wanted, is_first_cycle);
    }
    return progress;
}

/* One more product with T fills in the rows without mass, and removes what rounding has left in
 * stiff directions (Ericsson and Ruhe, Math. Comp. 35, 1980). */
void TYPED(bsv_lanczos_extract)(bsv_lanczos *self, int count) {
    if (count > 0)
        rotate(self, count);
    for (int first = 0; first < count; first += BSV_LANCZOS_BLOCK) {
        scalar *block = vector_at(self, self->locked + first);
        TYPED(bsv_shifted_apply)
        (self->shifted, (int)bsv_min(BSV_LANCZOS_BLOCK, count - first), block, true, block);
    }
    self->size = self->done = 0;
}
