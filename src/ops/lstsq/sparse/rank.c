#include "ops/lstsq/sparse/rank.h"

#include <string.h>

typedef struct {
    const bsv_problem *problem;
    const bsv_sparse_triangle *triangle;
    bsv_tall_pattern w;
    scalar *short_vector, *long_vector;
} workspace;

/* NumPy's cut-off. Anything smaller cannot be told from the rounding of double precision. */
static double noise_share(const workspace *space) {
    return space->w.rows * DBL_EPSILON;
}

static void set_scales_to_1(const workspace *space) {
    for (int32_t i = 0; i < space->w.rows; i++)
        space->triangle->row_scale[i] = 1;
    for (int32_t j = 0; j < space->w.columns; j++)
        space->triangle->column_scale[j] = 1;
}

static scalar scaled_entry(const workspace *space, int32_t i, int32_t at) {
    const bsv_sparse_triangle *triangle = space->triangle;
    return triangle->matrix[at] * triangle->row_scale[i] *
           triangle->column_scale[space->w.column[at]];
}

/* Returns the largest entry of each row of D W C, or of each column, in scratch. */
static double *measure_lines(const workspace *space, bool of_rows) {
    double *sizes = memset(space->long_vector, 0, (size_t)space->w.rows * sizeof *sizes);
    for (int32_t i = 0; i < space->w.rows; i++)
        for (int32_t at = space->w.row_start[i]; at < space->w.row_start[i + 1]; at++) {
            double *size = &sizes[of_rows ? i : space->w.column[at]];
            *size = max_of(*size, largest_part(scaled_entry(space, i, at)));
        }
    return sizes;
}

/* Returns the size up to which a line is noise. That is relative to the largest for a column of A,
 * and to a typical one for a row of A, of which a few may have a huge weight. */
static double noise_of_lines(const workspace *space, bool of_rows, const double *sizes) {
    const bsv_pattern *a = space->problem->pattern;
    if (of_rows != (a->rows >= a->columns))
        return noise_share(space);
    double logarithms = 0, count = 0;
    for (int32_t i = 0; i < a->rows; i++) {
        logarithms += sizes[i] > 0 ? ilogb(sizes[i]) : 0;
        count += sizes[i] > 0;
    }
    return noise_share(space) * exp2(relative(logarithms, count));
}

/* Takes the largest entry of each row of D W C, or of each column, into [1, 2). With `drops_noise`,
 * a line that is noise gets the scale 0. Returns the ratio of the largest new factor to the least.
 */
static double even_out(const workspace *space, bool rows, bool drops_noise) {
    double *scale = rows ? space->triangle->row_scale : space->triangle->column_scale;
    const double *sizes = measure_lines(space, rows);
    const double noise = drops_noise ? noise_of_lines(space, rows, sizes) : 0;
    double least = INFINITY, most = 0;
    for (int32_t k = 0; k < (rows ? space->w.rows : space->w.columns); k++) {
        scale[k] *= sizes[k] > noise ? unit_scale(sizes[k]) : 0;
        least = sizes[k] > noise ? fmin(least, sizes[k]) : least;
        most = max_of(most, sizes[k]);
    }
    return fmax(most / least, 1);
}

static bool has_light_row(const workspace *space) {
    const double *sizes = measure_lines(space, true);
    for (int32_t i = 0; i < space->w.rows; i++)
        if (sizes[i] > 0 && sizes[i] < ldexp(1, -BSV_UNEVEN_BITS))
            return true;
    return false;
}

static void fill_randomly(const workspace *space, double key) {
    for (int32_t j = 0; j < space->w.columns; j++)
        space->short_vector[j] = bsv_random_uniform(bsv_estimate_key(key), (uint64_t)j);
}

/* Normalizes the short vector, and returns its former length. */
static double normalize(const workspace *space) {
    const double length = BLAS_WIDE_NRM2(space->w.columns, space->short_vector, 1);
    for (int32_t j = 0; length > 0 && j < space->w.columns; j++)
        space->short_vector[j] /= length;
    return length;
}

/* Estimates the largest singular value of D W C from below, by the power method. */
static double largest_value(const workspace *space, int steps) {
    const bsv_tall_pattern w = space->w;
    double square = 0;
    fill_randomly(space, w.rows);
    normalize(space);
    for (int step = 0; step < steps; step++) {
        for (int32_t i = 0; i < w.rows; i++) {
            space->long_vector[i] = 0;
            for (int32_t at = w.row_start[i]; at < w.row_start[i + 1]; at++)
                space->long_vector[i] +=
                    scaled_entry(space, i, at) * space->short_vector[w.column[at]];
        }
        memset(space->short_vector, 0, (size_t)w.columns * sizeof(scalar));
        for (int32_t i = 0; i < w.rows; i++)
            for (int32_t at = w.row_start[i]; at < w.row_start[i + 1]; at++)
                space->short_vector[w.column[at]] +=
                    conjugate(scaled_entry(space, i, at)) * space->long_vector[i];
        square = normalize(space);
    }
    return sqrt(square);
}

/* Returns an upper bound of that value: the smaller of ‖·‖_F and √(‖·‖₁ ‖·‖∞). */
static double bound_of_values(const workspace *space) {
    double *column_sums = memset(space->long_vector, 0, (size_t)space->w.columns * sizeof(double));
    double widest_row = 0, widest_column = 0, squares = 0;
    for (int32_t i = 0; i < space->w.rows; i++) {
        double sum = 0;
        for (int32_t at = space->w.row_start[i]; at < space->w.row_start[i + 1]; at++) {
            const double size = magnitude(scaled_entry(space, i, at));
            sum += size;
            squares += size * size;
            widest_column = max_of(widest_column, column_sums[space->w.column[at]] += size);
        }
        widest_row = max_of(widest_row, sum);
    }
    return sqrt(fmin(squares, widest_row * widest_column));
}

/* Factors without damping, and estimates the ratio of the least singular value to the largest. Each
 * step of inverse iteration magnifies a null vector by the square of the condition, so no random
 * start can hide one. */
static double factor_and_estimate(const workspace *space) {
    enum { STEPS = 4 };
    if (TYPED(bsv_triangle_factor)(space->triangle, 0) != 0)
        return 0;
    const double bound = bound_of_values(space);
    fill_randomly(space, bound);
    double growth = normalize(space);
    for (int step = 0; step < STEPS && isfinite(growth); step++) {
        TYPED(bsv_triangle_divide)(space->triangle, space->short_vector);
        growth = isfinite(largest_of(space->short_vector, space->w.columns)) ? normalize(space)
                                                                             : INFINITY;
    }
    return 1 / (sqrt(growth) * bound);
}

/* Tries the full rank. Scaling magnifies the noise in a column, so a value that NumPy would drop
 * must be clearly more than that. A first try also needs a margin, and in double precision it
 * leaves an ill-conditioned matrix with uneven rows to a retry that sorts them. */
static bool has_full_rank(const workspace *space, bool is_retry) {
    const bsv_options *options = &space->problem->options;
    set_scales_to_1(space);
    const bool has_uneven_rows = has_light_row(space);
    const double magnified = options->scales_for_rank ? even_out(space, false, true) : 1;
    const double rcond = factor_and_estimate(space);
    if (options->scales_for_rank && rcond < BSV_CLEAR_SINGULAR_VALUE &&
        rcond < magnified * noise_share(space))
        return false;
    if (is_retry)
        return rcond > options->rcond;
    return rcond > BSV_RCOND_MARGIN * options->rcond &&
           (is_single(space->problem) || !has_uneven_rows ||
            rcond * bsv_harmless_fit_condition(true) > 1);
}

enum { POWER_STEPS = 30 };

/* Returns the number of singular values of D W C above `cutoff`, or −1. */
static int32_t rank_above(const workspace *space, double cutoff) {
    const int32_t below =
        cutoff > 0 ? TYPED(bsv_triangle_factor)(space->triangle, -cutoff) : space->w.columns;
    return below < 0 ? -1 : space->w.columns - below;
}

/* Returns the rank after equilibration with the rows or the columns first, whichever is higher. It
 * is −1 if they are even as they are, so that the plain rank will do. */
static int32_t equilibrated_rank(const workspace *space) {
    int32_t best = -1;
    for (int rows_first = 1; rows_first >= 0 && best < space->w.columns; rows_first--) {
        set_scales_to_1(space);
        const double *sizes = measure_lines(space, !rows_first);
        const double noise = noise_of_lines(space, !rows_first, sizes);
        double *second_scale =
            rows_first ? space->triangle->column_scale : space->triangle->row_scale;
        for (int32_t k = 0; k < (rows_first ? space->w.columns : space->w.rows); k++)
            second_scale[k] = sizes[k] > noise;
        const double first_spread = even_out(space, rows_first, true);
        const double spread = fmax(first_spread, even_out(space, !rows_first, false));
        if (rows_first && spread <= 1 << BSV_UNEVEN_BITS)
            return -1;
        const double cutoff = space->problem->options.rcond * largest_value(space, POWER_STEPS);
        best = (int32_t)bsv_max(best, rank_above(space, cutoff));
    }
    return best;
}

/* The solves can only drop the smallest singular values of W as it is. So the item fails if the
 * units give it another rank, and no cut-off down to that of double precision mends this. */
static bsv_sparse_rank find_deficient_rank(const workspace *space) {
    enum { LEAST_CUTOFF_EPSILONS = 256, CUTOFF_STEP = 16 };
    const bsv_options *options = &space->problem->options;
    if (options->rcond <
        LEAST_CUTOFF_EPSILONS * DBL_EPSILON) /* it would keep values that are noise */
        return (bsv_sparse_rank){.status = BSV_SINGULAR};
    const int32_t wanted = options->scales_for_rank ? equilibrated_rank(space) : -1;
    set_scales_to_1(space);
    const double largest = largest_value(space, POWER_STEPS);
    double share = options->rcond;
    int32_t rank = rank_above(space, share * largest);
    while (rank < wanted && share > CUTOFF_STEP * LEAST_CUTOFF_EPSILONS * DBL_EPSILON) {
        share /= CUTOFF_STEP;
        rank = rank_above(space, share * largest);
    }
    const double cutoff = rank < space->w.columns ? share * largest : 0;
    if (rank < 0 || rank < wanted || (wanted >= 0 && rank > wanted && rank < space->w.columns) ||
        TYPED(bsv_triangle_factor)(space->triangle, cutoff) != 0)
        return (bsv_sparse_rank){.status = BSV_INACCURATE};
    return (bsv_sparse_rank){BSV_OK, rank, cutoff};
}

bsv_sparse_rank TYPED(bsv_find_sparse_rank)(const bsv_problem *problem,
                                            const bsv_sparse_triangle *triangle, bool is_retry,
                                            scalar *vectors) {
    const workspace space = {problem, triangle, triangle->w, vectors,
                             vectors + triangle->w.columns};
    if (has_full_rank(&space, is_retry))
        return (bsv_sparse_rank){BSV_OK, .rank = triangle->w.columns};
    return is_retry ? find_deficient_rank(&space) : (bsv_sparse_rank){.status = BSV_INACCURATE};
}
