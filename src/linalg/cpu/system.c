#include "linalg/cpu/system.h"

#include <string.h>

#include "linalg/cpu/cholesky.h"
#include "linalg/cpu/condition.h"
#include "linalg/cpu/dense.h"
#include "linalg/cpu/hermitian.h"
#include "linalg/system.h"

bsv_dense_system TYPED(bsv_dense_system_lay_out)(const bsv_problem *problem, int64_t rhs_count,
                                                 bsv_arena *arena) {
    const int64_t n = problem->operands[0].rows;
    bsv_dense_system space = {problem, n, rhs_count, .assume = problem->options.assume};
    space.properties = bsv_arena_take(arena, 1, sizeof(bsv_dense_properties));
    space.row_scale = bsv_arena_take(arena, n, sizeof(real));
    space.column_scale = bsv_arena_take(arena, n, sizeof(real));
    space.matrix = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.factors = bsv_arena_take(arena, bsv_mul(n, n), sizeof(scalar));
    space.b = bsv_arena_take(arena, bsv_mul(n, rhs_count), sizeof(scalar));
    space.x = bsv_arena_take(arena, bsv_mul(n, rhs_count), sizeof(scalar));
    space.pivots = bsv_arena_take(arena, n, sizeof(lapack_int));
    space.vector = bsv_arena_take(arena, n, sizeof(scalar));
    space.row_sizes = bsv_arena_take(arena, n, sizeof(double));
    return space;
}

/* Screens A, and puts it where its factors will be. */
static bsv_status load(const bsv_dense_system *space, const scalar *a) {
    const int64_t n = space->n;
    if (space->assume == BSV_ASSUME_SPD || space->problem->options.uplo != BSV_UPLO_BOTH)
        return TYPED(bsv_load_hermitian)(space->problem, a, space->factors, NULL);
    load_matrix(space->problem, n, n, a, 1, space->factors);
    if (space->assume != BSV_ASSUME_GENERAL)
        clear_triangle(n, space->assume == BSV_ASSUME_LOWER, space->factors);
    return isfinite(largest_of(space->factors, n * n)) ? BSV_OK : BSV_NONFINITE;
}

/* Sets R, and the scale of A as a whole. The largest entry of a positive definite matrix is on its
 * diagonal. All loops over A go down its columns, in the order of its memory. */
static void choose_row_scales(const bsv_dense_system *space) {
    const int64_t n = space->n;
    const bool symmetric = space->assume == BSV_ASSUME_SPD;
    const scalar *a = space->factors;
    double *largest = space->row_sizes, of_all = 0;
    for (int64_t i = 0; i < n; i++)
        largest[i] = largest_part(a[i + i * n]);
    for (int64_t j = 0; !symmetric && j < n; j++)
        for (int64_t i = 0; i < n; i++)
            largest[i] = max_of(largest[i], largest_part(a[i + j * n]));
    for (int64_t i = 0; i < n; i++) {
        space->row_scale[i] = symmetric ? root_scale(a[i + i * n]) : unit_scale(largest[i]);
        of_all = max_of(of_all, largest[i]);
    }
    space->properties->least_scale = unit_scale(of_all);
}

/* Sets the matrix to R A, with its norms. */
static void scale_rows(const bsv_dense_system *space) {
    const int64_t n = space->n;
    bsv_dense_properties *properties = space->properties;
    const real *restrict scales = space->row_scale;
    const scalar *restrict a = space->factors;
    scalar *restrict scaled = space->matrix;
    double *restrict sums = memset(space->row_sizes, 0, (size_t)n * sizeof(double));
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            sums[i] += magnitude(scaled[i + j * n] = a[i + j * n] * scales[i]);
    for (int64_t i = 0; i < n; i++) {
        properties->scaled_norm = worse(properties->scaled_norm, sums[i]);
        properties->plain_norm =
            worse(properties->plain_norm, sums[i] * (properties->least_scale / scales[i]));
    }
}

/* Returns Σ|entry|, from several partial sums so that an addition need not wait for the last. */
static double sum_of_magnitudes(int64_t count, const scalar *entries) {
    double sums[4] = {0};
    int64_t at = 0;
    for (; at + 4 <= count; at += 4)
        for (int lane = 0; lane < 4; lane++)
            sums[lane] += magnitude(entries[at + lane]);
    for (; at < count; at++)
        sums[0] += magnitude(entries[at]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Sets C, and turns the A in the factors into R A C. It starts from A, as R A may have lost digits
 * to underflow. For Cholesky, C = R keeps the symmetry. Returns ‖R A C‖₁. */
static real scale_columns(const bsv_dense_system *space) {
    const int64_t n = space->n;
    const real *restrict rows = space->row_scale;
    real least = rows[0], most = rows[0];
    for (int64_t i = 1; i < n; i++) {
        least = rows[i] < least ? rows[i] : least;
        most = rows[i] > most ? rows[i] : most;
    }
    double norm1 = 0;
    for (int64_t j = 0; j < n; j++) {
        const real own = space->column_scale[j] =
            space->assume == BSV_ASSUME_SPD ? rows[j]
                                            : unit_scale(largest_of(space->matrix + j * n, n));
        scalar *restrict column = space->factors + j * n;
        if (isnormal(least * own) && isnormal(most * own))
            for (int64_t i = 0; i < n; i++)
                column[i] *= rows[i] * own;
        else
            for (int64_t i = 0; i < n; i++)
                column[i] = scaled_by(column[i], rows[i], own);
        norm1 = worse(norm1, sum_of_magnitudes(n, column));
    }
    return (real)norm1;
}

static bool differ_by(int bits, int64_t count, const real *scales) {
    real least = scales[0], most = scales[0];
    for (int64_t i = 1; i < count; i++) {
        least = scales[i] < least ? scales[i] : least;
        most = scales[i] > most ? scales[i] : most;
    }
    return most / (real)(1 << bits) >= least;
}

static bool is_exactly_hermitian(int64_t n, const scalar *a) {
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++)
            if (a[i + j * n] != conjugate(a[j + i * n]))
                return false;
    return true;
}

static bsv_status decompose(const bsv_dense_system *space) {
    const lapack_int n = (lapack_int)space->n;
    if (space->assume == BSV_ASSUME_SPD)
        return TYPED(bsv_factor_cholesky)(n, space->factors);
    if (space->assume == BSV_ASSUME_GENERAL)
        LAPACK(getrf)(LAPACK_COL_MAJOR, n, n, space->factors, n, space->pivots);
    for (int64_t i = 0; i < n; i++)
        if (space->factors[i + i * n] == 0) /* which a poor scale or growth can also cause */
            return space->properties->is_uneven || have_grown(n, space->factors) ? BSV_INACCURATE
                                                                                 : BSV_SINGULAR;
    return BSV_OK;
}

static void divide_vector(const void *context, bool adjoint, void *vector) {
    const bsv_dense_system *space = context;
    divide_by_factors(space->assume, (int)space->n, space->factors, space->pivots, adjoint, 1,
                      vector);
}

void TYPED(bsv_dense_system_factor)(const bsv_dense_system *space, const scalar *a) {
    enum { ESTIMATE_ROUNDS = 3 };
    const bsv_problem *problem = space->problem;
    const int64_t n = space->n;
    bsv_dense_properties *properties = space->properties;
    *properties = (bsv_dense_properties){.is_factored = true};
    properties->status = load(space, a);
    if (properties->status != BSV_OK)
        return;
    properties->is_hermitian =
        problem->operand_count == 1 && is_exactly_hermitian(n, space->factors);
    choose_row_scales(space);
    scale_rows(space);
    const real norm1 = scale_columns(space);
    const bool pivots = space->assume == BSV_ASSUME_GENERAL;
    properties->is_uneven = pivots && (differ_by(BSV_UNEVEN_BITS, n, space->row_scale) ||
                                       differ_by(BSV_UNEVEN_BITS, n, space->column_scale));
    properties->status = decompose(space);
    if (properties->status != BSV_OK)
        return;
    if (problem->options.no_check) {
        if (pivots && differ_by(BSV_UNCHECKED_UNEVEN_BITS, n, space->row_scale))
            properties->status = BSV_INACCURATE;
        return;
    }
    const bsv_inverse_column column =
        TYPED(bsv_largest_inverse_column)((bsv_inverse){divide_vector, space, n},
                                          bsv_estimate_key(norm1), ESTIMATE_ROUNDS, space->vector);
    properties->rcond = (real)bsv_rcond_of(norm1, column.norm1);
    if (properties->rcond < bsv_retry_rcond(problem))
        properties->status = BSV_INACCURATE;
}

/* The mean of X and Xᴴ is still the inverse of a matrix near A. One triangle of X is not. */
static void average_with_adjoint(int64_t n, scalar *x) {
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const scalar mean = x[i + j * n] / 2 + conjugate(x[j + i * n]) / 2;
            x[j + i * n] = conjugate(mean);
            x[i + j * n] = mean;
        }
}

static void substitute(const bsv_dense_system *space) {
    const int64_t n = space->n, rhs_count = space->rhs_count;
    memcpy(space->x, space->b, (size_t)(n * rhs_count) * sizeof(scalar));
    divide_by_factors(space->assume, (int)n, space->factors, space->pivots, false, (int)rhs_count,
                      space->x);
    for (int64_t j = 0; j < rhs_count; j++)
        for (int64_t i = 0; i < n; i++)
            space->x[i + j * n] *= space->column_scale[i];
    if (space->properties->is_hermitian)
        average_with_adjoint(n, space->x);
}

/* The largest magnitude of a column of R times something, and of that something times least_scale.
 */
typedef struct {
    double scaled, plain;
} column_size;

static column_size size_of(const bsv_dense_system *space, const scalar *column) {
    column_size size = {0};
    for (int64_t i = 0; i < space->n; i++) {
        size.scaled = worse(size.scaled, magnitude(column[i]));
        size.plain = worse(size.plain, magnitude(column[i]) *
                                           (space->properties->least_scale / space->row_scale[i]));
    }
    return size;
}

/* Sets the sizes of the rows to the bounds of their misfits, R (|A| |x| + |b|). */
static void bound_misfits(const bsv_dense_system *space, const scalar *b, const scalar *x) {
    const int64_t n = space->n;
    for (int64_t i = 0; i < n; i++)
        space->row_sizes[i] = magnitude(b[i]) + REAL_MIN;
    for (int64_t j = 0; j < n; j++) {
        const double size = magnitude(x[j]);
        for (int64_t i = 0; i < n; i++)
            space->row_sizes[i] += largest_part(space->matrix[i + j * n]) * size;
    }
}

static bool is_within_bounds(const bsv_dense_system *space, const scalar *misfit) {
    const double share = bsv_componentwise_epsilons((int)space->n) * REAL_EPSILON;
    bool is_so = true;
    for (int64_t i = 0; i < space->n; i++)
        is_so &= magnitude(misfit[i]) <= share * space->row_sizes[i];
    return is_so;
}

/* docs/operations.md gives the formula. It is infinite for an uneven matrix that fails its
 * componentwise check. It uses up b. */
static double backward_error(const bsv_dense_system *space, const bsv_batch *item) {
    const int64_t n = space->n;
    double residual = rhs_underflow(space->problem, item, space->b);
    for (int64_t j = 0; j < space->rhs_count; j++) {
        scalar *b = space->b + j * n, *x = space->x + j * n;
        const column_size given = size_of(space, b);
        if (space->properties->is_uneven)
            bound_misfits(space, b, x);
        BLAS(gemv)
        (CblasColMajor, CblasNoTrans, (int)n, (int)n, BLAS_FACTOR(1), space->matrix, (int)n, x, 1,
         BLAS_FACTOR(-1), b, 1);
        if (space->properties->is_uneven && !is_within_bounds(space, b))
            return INFINITY;
        const column_size misfit = size_of(space, b);
        const double size = size_of(space, x).scaled;
        residual = worse(
            residual, relative(misfit.plain, space->properties->plain_norm * size + given.plain));
        residual = worse(residual, relative(misfit.scaled,
                                            space->properties->scaled_norm * size + given.scaled));
    }
    return residual;
}

static void load_rhs(const bsv_dense_system *space, const bsv_batch *item) {
    const int64_t n = space->n;
    const bool inverts = space->problem->operand_count == 1;
    if (!inverts)
        load_matrix(space->problem, n, space->rhs_count, item->operands[1], 1, space->b);
    for (int64_t j = 0; j < space->rhs_count; j++)
        for (int64_t i = 0; i < n; i++)
            space->b[i + j * n] =
                (inverts ? (real)(i == j) : space->b[i + j * n]) * space->row_scale[i];
}

/* Returns log det A from the factor F of R A R = F Fᴴ. */
static double logdet_of(const bsv_dense_system *space) {
    double sum = 0;
    for (int64_t i = 0; i < space->n; i++)
        sum += 2 * log((double)real_part(space->factors[i + i * space->n]) / space->row_scale[i]);
    return sum;
}

static int64_t rhs_of(const bsv_problem *problem) {
    return problem->operands[problem->operand_count - 1].columns;
}

static bsv_dense_system lay_out(const bsv_problem *problem, bsv_arena *arena) {
    return TYPED(bsv_dense_system_lay_out)(problem, rhs_of(problem), arena);
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    (void)error;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_dense_system space = lay_out(problem, &arena);
    if (!problem->operands[0].is_shared || !space.properties->is_factored)
        TYPED(bsv_dense_system_factor)(&space, item->operands[0]);
    bsv_status status = space.properties->status;
    if (!rhs_is_finite(problem, item))
        status = BSV_NONFINITE;
    double residual = 0;
    if (status == BSV_OK) {
        load_rhs(&space, item);
        substitute(&space);
        store_matrix(problem, space.n, space.rhs_count, space.x, item->results[BSV_SYSTEM_X]);
        if (problem->options.with_logdet)
            *(real *)item->results[BSV_SYSTEM_LOGDET] = (real)logdet_of(&space);
        residual = item->residual ? backward_error(&space, item) : 0;
        /* Pivot growth can also cause an overflow, so only the retry calls x non-finite. */
        if (!isfinite(largest_of(space.x, space.n * space.rhs_count)))
            status = BSV_INACCURATE;
    }
    bsv_store_rcond(problem, item, space.properties->rcond);
    bsv_conclude(problem, item, status, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_system_lapack) = {.workspace_bytes = workspace_bytes,
                                                         .solve = solve_in};
