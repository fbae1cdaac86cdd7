#include "linalg/wide/rank.h"

#include <string.h>

#include "core/retry_limits.h"

#define STEPS TYPED(bsv_svd_steps)

bsv_rank_factors TYPED(bsv_rank_lay_out)(const bsv_problem *problem, bsv_arena *arena) {
    const bsv_operand *a = &problem->operands[0];
    const int64_t rows = bsv_max(a->rows, a->columns), columns = bsv_min(a->rows, a->columns);
    bsv_rank_factors self = {problem, rows, .columns = columns};
    self.matrix = bsv_arena_take(arena, bsv_mul(rows, columns), sizeof(scalar));
    if (a->has_term_sizes)
        self.terms = bsv_arena_take(arena, bsv_mul(rows, columns), sizeof(scalar));
    self.row_scale = bsv_arena_take(arena, rows + columns, sizeof(double));
    self.column_scale = self.row_scale ? self.row_scale + rows : NULL;
    self.best_scales = bsv_arena_take(arena, rows + columns, sizeof(double));
    self.svd = STEPS.lay_out(rows, columns, true, false, arena);
    self.f = TYPED(bsv_sorted_qr_lay_out)(rows, columns, arena);
    self.f.matrix = self.svd.matrix;
    self.g = TYPED(bsv_sorted_qr_lay_out)(columns, columns, arena);
    self.g.matrix = bsv_arena_take(arena, bsv_mul(columns, columns), sizeof(scalar));
    self.vector = bsv_arena_take(arena, rows, sizeof(scalar));
    self.sizes = bsv_arena_take(arena, rows, sizeof(double));
    return self;
}

/* Writes the `stored` matrix, dense or sparse, to the column-major `tall`. A wide matrix is written
 * as its adjoint. */
static void load_tall(const bsv_problem *problem, const void *stored, scalar *tall) {
    const bsv_pattern *pattern = problem->pattern;
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    const strides at = strides_of(problem, m, n);
    memset(tall, 0, (size_t)(m * n) * sizeof *tall);
    for (int64_t i = 0; i < m; i++) {
        const int64_t first = pattern ? pattern->row_start[i] : 0;
        for (int64_t k = first; k < (pattern ? pattern->row_start[i + 1] : n); k++) {
            const int64_t j = pattern ? pattern->column[k] : k;
            const scalar entry =
                stored_at(problem, stored, pattern ? k : i * at.row + j * at.column);
            if (m < n)
                tall[j + i * n] = conjugate(entry);
            else
                tall[i + j * m] = entry;
        }
    }
}

bool TYPED(bsv_rank_load)(const bsv_rank_factors *factors, const bsv_batch *item, int *power) {
    const int64_t count = factors->rows * factors->columns;
    load_tall(factors->problem, item->operands[0], factors->matrix);
    const double largest = largest_of(factors->matrix, count);
    shift_all(count, factors->matrix, *power = unit_power(largest));
    if (factors->terms) {
        load_tall(factors->problem, item->term_sizes, factors->terms);
        shift_all(count, factors->terms, *power);
    }
    return isfinite(largest);
}

static bool is_wide(const bsv_rank_factors *self) {
    return self->problem->operands[0].rows < self->problem->operands[0].columns;
}

static size_t scale_bytes(const bsv_rank_factors *self) {
    return (size_t)(self->rows + self->columns) * sizeof(double);
}

static void set_scales_to_1(const bsv_rank_factors *self) {
    for (int64_t k = 0; k < self->rows + self->columns; k++)
        self->row_scale[k] = 1;
}

/* Sets `sizes` to the largest entry of each row of R W C, or of each column. */
static void measure_lines(const bsv_rank_factors *self, bool of_rows) {
    const scalar *entries = self->terms ? self->terms : self->matrix;
    memset(self->sizes, 0, (size_t)self->rows * sizeof(double));
    for (int64_t j = 0; j < self->columns; j++)
        for (int64_t i = 0; i < self->rows; i++) {
            double *size = &self->sizes[of_rows ? i : j];
            *size = worse(*size, largest_part(entries[i + j * self->rows]) * self->row_scale[i] *
                                     self->column_scale[j]);
        }
}

/* Updates R, or C if `rows` is false, to take the largest entry of each row or column of R W C into
 * [1, 2). Returns whether their sizes were uneven before. */
static bool even_out(const bsv_rank_factors *self, bool rows) {
    double *scale = rows ? self->row_scale : self->column_scale;
    double least = INFINITY, most = 0;
    measure_lines(self, rows);
    for (int64_t k = 0; k < (rows ? self->rows : self->columns); k++) {
        if (self->sizes[k] == 0)
            continue;
        least = fmin(least, self->sizes[k]);
        most = fmax(most, self->sizes[k]);
        scale[k] *= unit_scale(self->sizes[k]);
    }
    return most > least * (1 << BSV_UNEVEN_BITS);
}

/* NumPy's cut-off, as a share of the largest value. Anything smaller cannot be told from the
 * rounding error of double precision. */
static double noise_share(const bsv_rank_factors *self) {
    return (double)self->rows * DBL_EPSILON;
}

/* Sets the scale of each row and column to 0 if it is noise, and otherwise to 1. A column of A is
 * noise if it is negligible compared with the largest column, as in NumPy. A row is compared with
 * the median row instead, because a few rows may have been given a huge weight. */
static void start_without_noise(const bsv_rank_factors *self) {
    const bsv_operand *a = &self->problem->operands[0];
    double *of_columns = is_wide(self) ? self->row_scale : self->column_scale;
    double *of_rows = is_wide(self) ? self->column_scale : self->row_scale;
    double largest = 0;
    set_scales_to_1(self);
    measure_lines(self, is_wide(self));
    for (int64_t j = 0; j < a->columns; j++)
        largest = fmax(largest, self->sizes[j]);
    for (int64_t j = 0; j < a->columns; j++)
        of_columns[j] = self->sizes[j] > noise_share(self) * largest;

    measure_lines(self, !is_wide(self));
    /* To find the median, the sizes are sorted as the rows of a matrix with one column. */
    bsv_sorted_qr list = self->f;
    list.rows = (int)a->rows;
    list.columns = 1;
    int64_t count = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        list.matrix[i] = self->sizes[i];
        if (self->sizes[i] != 0)
            count++;
    }
    TYPED(bsv_sort_rows)(&list);
    const double median = list.row[bsv_max(count - 1, 0) / 2].size;
    for (int64_t i = 0; i < a->rows; i++)
        of_rows[i] = self->sizes[i] > noise_share(self) * median;
}

/* Writes R W C, or W C if `scales_rows` is false, to the array that both the SVD and `f` factor. */
static void load_scaled(const bsv_rank_factors *self, bool scales_rows) {
    scalar *target = self->svd.matrix;
    for (int64_t j = 0; j < self->columns; j++)
        for (int64_t i = 0; i < self->rows; i++)
            target[i + j * self->rows] = self->matrix[i + j * self->rows] *
                                         (scales_rows ? self->row_scale[i] : 1) *
                                         self->column_scale[j];
}

/* Returns how many singular values of R W C are above `cutoff` times the largest, or −1 if the SVD
 * did not converge. */
static int scaled_rank(const bsv_rank_factors *self, double cutoff, bool with_vectors) {
    bsv_svd_workspace svd = self->svd;
    svd.vectors = with_vectors;
    load_scaled(self, true);
    if (!STEPS.decompose(&svd)) { /* try QR iteration, which fits the same workspace */
        svd.by_qr_iteration = true;
        load_scaled(self, true);
        if (!STEPS.decompose(&svd))
            return -1;
    }
    /* A sweep is scaled so that its terms are about 1, and their rounding error remains however
     * much they cancel. So the cut-off does not shrink with the largest singular value. */
    const double largest = ((const double *)svd.values)[0];
    if (self->terms && self->problem->options.scales_for_rank && largest > 0)
        cutoff *= fmax(1, BSV_SWEEP_RCOND_EPSILONS / largest);
    return STEPS.rank(&svd, cutoff);
}

/* Finds R and C for a sparse W whose rows and columns both differ in units, where equilibration may
 * fail in either order. The best column scales are the Perron vector of |W⁺| |W|, which is
 * approximated by the power method as in scaling.c. W must have full rank in double precision. */
static void rebalance(const bsv_rank_factors *self) {
    enum { STEPS_TAKEN = 3, PROBES = 4 };
    double *v = self->column_scale, *w = self->sizes;
    set_scales_to_1(self);
    load_scaled(self, false);
    TYPED(bsv_sorted_qr_factor)(&self->f);
    even_out(self, false);
    for (uint64_t probe = 0; probe < (uint64_t)STEPS_TAKEN * PROBES; probe++) {
        if (probe % PROBES == 0)
            measure_lines(self, true);
        for (int64_t i = 0; i < self->rows; i++)
            self->vector[i] = w[i] * bsv_random_uniform(probe, (uint64_t)i);
        TYPED(bsv_sorted_qr_fit)(&self->f, self->vector);
        for (int64_t j = 0; j < self->columns; j++)
            v[j] = fmax(v[j], magnitude(self->vector[j]));
    }
    even_out(self, true);
    even_out(self, false);
}

/* Whether NumPy's cut-off gives the unscaled W full rank. In single precision, W must also have
 * full rank after rebalancing, so that rounding its entries cannot explain that rank. It is false
 * for a sweep. */
static bool has_full_rank_after_all(const bsv_rank_factors *self) {
    set_scales_to_1(self);
    if (self->terms || scaled_rank(self, noise_share(self), false) < self->columns)
        return false;
    if (!is_single(self->problem))
        return true;
    rebalance(self);
    return scaled_rank(self, self->problem->options.rcond, false) == self->columns;
}

/* Returns the highest rank that equilibration gives, with either the rows or the columns first.
 * Leaves R and C at the scales that give that rank. */
static int rank_in_best_scales(const bsv_rank_factors *self) {
    const bsv_options *options = &self->problem->options;
    int best = -1;
    for (int rows_first = 1; rows_first >= 0; rows_first--) {
        start_without_noise(self);
        bool was_uneven = even_out(self, rows_first);
        was_uneven |= even_out(self, !rows_first);
        const int rank = scaled_rank(self, options->rcond, false);
        if (rank == self->columns || (rows_first && !was_uneven))
            return rank;
        if (rank > best)
            memcpy(self->best_scales, self->row_scale, scale_bytes(self));
        best = rank > best ? rank : best;
    }
    if (has_full_rank_after_all(self))
        return (int)self->columns;
    memcpy(self->row_scale, self->best_scales, scale_bytes(self));
    return best;
}

/* Returns the rank or −1, and leaves R and C at the scales that give it. A small row or column may
 * be the remainder of a subtraction, and scaling it up magnifies its noise. So a singular value
 * that NumPy would drop counts only if it is clearly larger than such noise. */
static int find_rank(const bsv_rank_factors *self) {
    const bsv_options *options = &self->problem->options;
    set_scales_to_1(self);
    if (!options->scales_for_rank)
        return scaled_rank(self, options->rcond, false);
    const int rank = rank_in_best_scales(self);
    if (rank <= 0 || is_single(self->problem))
        return rank;
    const int clear_rank = scaled_rank(self, BSV_CLEAR_SINGULAR_VALUE, false);
    if (clear_rank >= rank)
        return rank;
    memcpy(self->best_scales, self->row_scale, scale_bytes(self));
    set_scales_to_1(self);
    const int plain_rank = scaled_rank(self, noise_share(self), false);
    if (plain_rank >= clear_rank && plain_rank < rank)
        return plain_rank;
    memcpy(self->row_scale, self->best_scales, scale_bytes(self));
    return plain_rank >= rank ? rank : clear_rank;
}

static bsv_sorted_qr with_columns(bsv_sorted_qr qr, int rank) {
    qr.columns = rank;
    return qr;
}

static double unscaling(double scale) {
    return scale > 0 ? 1 / scale : 0;
}

/* Forms F and G from the first `rank` singular values and vectors, and factors both. */
static void factor_deficient(const bsv_rank_factors *self, int rank) {
    const scalar *u = self->svd.u, *vh = self->svd.vh;
    const double *values = self->svd.values;
    const bsv_sorted_qr f = with_columns(self->f, rank), g = with_columns(self->g, rank);
    for (int64_t k = 0; k < rank; k++) {
        for (int64_t i = 0; i < self->rows; i++)
            f.matrix[i + k * self->rows] =
                u[i + k * self->rows] * (values[k] * unscaling(self->row_scale[i]));
        for (int64_t j = 0; j < self->columns; j++)
            g.matrix[j + k * self->columns] =
                conjugate(vh[k + j * self->columns]) * unscaling(self->column_scale[j]);
    }
    TYPED(bsv_sorted_qr_factor)(&f);
    TYPED(bsv_sorted_qr_factor)(&g);
}

int TYPED(bsv_rank_factor)(const bsv_rank_factors *factors) {
    const int rank = find_rank(factors);
    if (rank == factors->columns) {
        load_scaled(factors, false);
        TYPED(bsv_sorted_qr_factor)(&factors->f);
    } else if (rank > 0) {
        if (scaled_rank(factors, 0, true) < rank)
            return -1;
        factor_deficient(factors, rank);
    }
    return rank;
}

/* A⁺ is (Gᴴ)⁺ F⁺ for a tall A, and (Fᴴ)⁺ G⁺ for a wide A. */
void TYPED(bsv_rank_solve)(const bsv_rank_factors *factors, int rank, bool wide_a) {
    const bsv_sorted_qr f = with_columns(factors->f, rank), g = with_columns(factors->g, rank);
    const bool is_full = rank == factors->columns;
    scalar *x = factors->vector;
    if (rank == 0) {
        memset(x, 0, (size_t)factors->rows * sizeof *x);
        return;
    }
    if (!wide_a || !is_full)
        TYPED(bsv_sorted_qr_fit)(wide_a ? &g : &f, x);
    for (int64_t j = 0; is_full && j < rank; j++)
        x[j] *= factors->column_scale[j];
    if (wide_a || !is_full)
        TYPED(bsv_sorted_qr_least_norm)(wide_a ? &f : &g, x);
}
