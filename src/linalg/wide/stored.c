#include "linalg/wide/stored.h"

#include "core/retry_limits.h"

/* A matrix that is stored by rows is copied this many rows at a time. Then both sides use whole
 * cache lines, even if the length of a row or column is a power of two. */
enum { ROWS_AT_ONCE = 8 };

void TYPED(bsv_load_dense)(const bsv_problem *problem, int64_t rows, int64_t columns,
                           const void *stored, scalar *matrix) {
    const strides at = strides_of(problem, rows, columns);
    const int64_t height = at.row == 1 ? rows : ROWS_AT_ONCE;
    for (int64_t first = 0; first < rows; first += height)
        for (int64_t j = 0, stop = bsv_min(first + height, rows); j < columns; j++)
            for (int64_t i = first; i < stop; i++)
                matrix[i + j * rows] = stored_at(problem, stored, i * at.row + j * at.column);
}

bool TYPED(bsv_store_dense)(const bsv_problem *problem, int64_t rows, int64_t columns,
                            scalar *matrix, void *stored) {
    const strides at = strides_of(problem, rows, columns);
    const int64_t height = at.row == 1 ? rows : ROWS_AT_ONCE;
    for (int64_t first = 0; first < rows; first += height)
        for (int64_t j = 0, stop = bsv_min(first + height, rows); j < columns; j++)
            for (int64_t i = first; i < stop; i++)
                matrix[i + j * rows] =
                    store_at(problem, stored, i * at.row + j * at.column, matrix[i + j * rows]);
    return isfinite(largest_of(matrix, rows * columns));
}

void TYPED(bsv_load_sparse)(const bsv_problem *problem, const void *stored, scalar *values) {
    for (int32_t at = 0; at < problem->pattern->count; at++)
        values[at] = stored_at(problem, stored, problem->pattern->position[at]);
}

static void load_read_part(const bsv_problem *problem, const void *stored, scalar *matrix) {
    const int64_t n = problem->operands[0].rows;
    const bsv_uplo read = bsv_triangle_read(problem, 0);
    TYPED(bsv_load_dense)(problem, n, n, stored, matrix);
    if (read != BSV_UPLO_BOTH)
        clear_triangle(n, read == BSV_UPLO_LOWER, matrix);
}

/* If the matrix is to be Hermitian, fills one triangle from the other. Without `uplo`, the lower
 * triangle is the one that is kept. */
static void complete(const bsv_problem *problem, scalar *matrix) {
    const int64_t n = problem->operands[0].rows;
    const bsv_uplo uplo = problem->options.uplo;
    if (uplo == BSV_UPLO_BOTH && !bsv_screens_hermitian(problem))
        return;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const scalar entry =
                uplo == BSV_UPLO_UPPER ? conjugate(matrix[j + i * n]) : matrix[i + j * n];
            matrix[j + i * n] = conjugate(entry);
            matrix[i + j * n] = i == j ? real_part(entry) : entry;
        }
}

/* The median of the nonzero `sizes`. If their number is even, it is the lower of the middle two. */
static double median_of(int64_t count, const double *sizes) {
    double median = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t below = 0, others = 0;
        for (int64_t j = 0; j < count; j++) {
            below += sizes[j] > 0 && sizes[j] < sizes[i];
            others += sizes[j] >= sizes[i];
        }
        if (below < others)
            median = fmax(median, sizes[i]);
    }
    return median;
}

/* Whether exactly one of the two strict triangles is all zeros. */
static bool has_one_triangle(int64_t n, const scalar *a) {
    bool has_lower = false, has_upper = false;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j + 1; i < n; i++) {
            has_lower |= a[i + j * n] != 0;
            has_upper |= a[j + i * n] != 0;
        }
    return has_lower != has_upper;
}

/* Half of the larger of |aᵢⱼ| and |aⱼᵢ|. Sizes and gaps are halved so that they cannot overflow. */
static double half_size(int64_t n, const scalar *a, int64_t i, int64_t j) {
    return fmax(magnitude(a[i + j * n] / 2), magnitude(a[j + i * n] / 2));
}

/* Half of the gap |aᵢⱼ − conj(aⱼᵢ)|. */
static double half_gap(int64_t n, const scalar *a, int64_t i, int64_t j) {
    return magnitude(a[i + j * n] / 2 - conjugate(a[j + i * n] / 2));
}

/* Sets `noise` to the gap that rounding can explain in each row. `sizes` holds the largest entry of
 * each row.
 *
 * A row that holds only rounding noise has no symmetry, and its size alone does not distinguish it
 * from a true row that is small compared with a penalty entry. But noise is about eps times the
 * size of the rows that it came from, which are either the rows that it is coupled to or typical
 * rows. A row with a penalty is ruled out as the source if no gap in the matrix comes near that
 * row's rounding error. */
static void find_noise(int64_t n, const scalar *a, double epsilon, const double *sizes,
                       double *noise) {
    enum { MOST_EPSILONS = 64, LEAST_SHARE_OF_EPSILON = 1024 };
    double widest_gap = 0;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++)
            widest_gap = fmax(widest_gap, half_gap(n, a, i, j));
    const double largest_source = widest_gap / epsilon * LEAST_SHARE_OF_EPSILON;
    const double median = median_of(n, sizes);
    for (int64_t i = 0; i < n; i++) {
        noise[i] = median <= largest_source ? pow(epsilon, 0.75) * median : 0;
        for (int64_t k = 0; k < n; k++)
            if (half_size(n, a, i, k) > 0 && sizes[k] <= largest_source)
                noise[i] = fmax(noise[i], MOST_EPSILONS * epsilon * sizes[k]);
    }
}

/* The test of "Hermitian input" in docs/operations.md. The gap between aᵢⱼ and conj(aⱼᵢ) must be
 * within the tolerance times the largest entry. It must also be within a few times the tolerance,
 * relative to the sizes of rows i and j (core/retry_limits.h). A gap that rounding noise explains
 * is exempt from the second limit, unless a whole triangle is missing. */
static bool is_hermitian(const bsv_problem *problem, const scalar *a, double *sizes) {
    const int64_t n = problem->operands[0].rows;
    const double tolerance = bsv_hermitian_tolerance(problem), epsilon = tolerance * tolerance;
    double largest = 0, *noise = sizes + n;
    for (int64_t i = 0; i < n; i++) {
        sizes[i] = noise[i] = 0;
        for (int64_t j = 0; j < n; j++)
            sizes[i] = fmax(sizes[i], half_size(n, a, i, j));
        largest = fmax(largest, sizes[i]);
    }
    if (!has_one_triangle(n, a))
        find_noise(n, a, epsilon, sizes, noise);
    const double diagonal_noise = epsilon * median_of(n, sizes);
    /* From here on, sizes[i] is the square root of the row's size, as core/retry_limits.h defines
     * it. */
    for (int64_t i = 0; largest > 0 && i < n; i++)
        sizes[i] = fmax(sqrt(magnitude(a[i + i * n] / 2)), sizes[i] / sqrt(largest));
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const double local = fmax(sizes[i] * sizes[j], magnitude(a[i + j * n] / 2));
            const double explained = fmax(noise[i], i == j ? diagonal_noise : noise[j]);
            const double allowed =
                fmax(explained, tolerance * local * (1 << BSV_LOCAL_ASYMMETRY_BITS));
            if (half_gap(n, a, i, j) > fmin(allowed, tolerance * largest))
                return false;
        }
    return true;
}

bsv_status TYPED(bsv_load_screened)(const bsv_problem *problem, const void *stored, scalar *matrix,
                                    double *sizes) {
    load_read_part(problem, stored, matrix);
    if (!isfinite(largest_of(matrix, problem->operands[0].elements)))
        return BSV_NONFINITE;
    if (bsv_screens_hermitian(problem) &&
        !equals_its_adjoint(problem->operands[0].rows, matrix, 1) &&
        !is_hermitian(problem, matrix, sizes))
        return BSV_NOT_HERMITIAN;
    complete(problem, matrix);
    return BSV_OK;
}

void TYPED(bsv_load_square)(const bsv_problem *problem, const void *stored, scalar *matrix) {
    load_read_part(problem, stored, matrix);
    complete(problem, matrix);
}

bool TYPED(bsv_has_finite_rhs)(const bsv_problem *problem, const bsv_batch *item) {
    for (int64_t at = 0; at < problem->operands[1].elements; at++)
        if (!is_finite(stored_at(problem, item->operands[1], at)))
            return false;
    return true;
}
