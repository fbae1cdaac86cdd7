/* The residual of stored results, by the formulas of the docs but apart from the solvers' own
 * checks. An item that is ok becomes inaccurate if it fails. Values without vectors, and subsets,
 * are compared with LAPACK's. The condition is found again as the retry finds it, and not by any
 * first try's estimate. */
#include <string.h>

#include "cpu/retry/system.h"
#include "cpu/typed/pencil.h"
#include "cpu/typed/singular_values.h"
#include "ops/eigh.h"
#include "ops/factors.h"
#include "ops/sweep_weights.h"
#include "ops/system.h"

typedef struct {
    const bsv_problem *problem;
    const bsv_batch *item;
    int64_t m, n;
    double *term_sizes; /* of each operand: see weigh_terms */
    scalar *a;          /* dense and by columns, or a pattern's values */
    scalar *left, *right, *products, *work;
    real *values, *real_work;
    bsv_system system; /* if the problem has a condition */
    bsv_pencil pencil;
    bsv_svd_workspace svd;
} workspace;

static bool has_condition(const bsv_problem *problem) {
    return bsv_inverted_operand(problem) >= 0 && problem->operation != &bsv_lstsq_operation;
}

static workspace carve(const bsv_problem *problem, bsv_arena *arena) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns,
                  longer = bsv_max(m, n);
    const bool has_sides =
        problem->operation == &bsv_solve_operation || problem->operation == &bsv_lstsq_operation;
    const int64_t room = has_sides ? longer : bsv_mul(m, n);
    workspace space = {problem, NULL, m, .n = n};
    if (!has_condition(problem)) { /* but releasing them must find its facts first */
        bsv_arena_take(arena, 1, sizeof(bsv_system_facts));
    } else {
        const bool is_definite = !bsv_operation_takes(problem->operation, "assume");
        space.system = TYPED(bsv_system_carve)(
            problem, is_definite ? BSV_ASSUME_SPD : problem->options.assume, arena);
    }
    space.term_sizes = bsv_arena_take(arena, BSV_MAX_OPERANDS, sizeof(double));
    space.a = bsv_arena_take(arena, problem->operands[0].elements, sizeof(scalar));
    space.left = bsv_arena_take(arena, room, sizeof(scalar));
    space.right = bsv_arena_take(arena, room, sizeof(scalar));
    space.products = bsv_arena_take(arena, room, sizeof(scalar));
    space.work = bsv_arena_take(arena, 3 * longer, sizeof(scalar));
    space.values = bsv_arena_take(arena, longer, sizeof(real));
    space.real_work = bsv_arena_take(arena, 3 * longer, sizeof(real));
    if (problem->operation == &bsv_eigh_operation && problem->operand_count > 1)
        space.pencil = TYPED(bsv_pencil_carve)(n, arena);
    if (problem->operation == &bsv_svd_operation && problem->options.values_only)
        space.svd = TYPED(bsv_svd_steps).carve(m, n, false, true, arena);
    return space;
}

/* A sum is known only to eps Σ |wₜ| max|basisₜ|, however much its terms cancel. That is 0 for a
 * stored operand. */
static void weigh_terms(const bsv_problem *problem, const bsv_batch *item, void *memory) {
    bsv_arena arena = bsv_arena_at(memory);
    double *sizes = carve(problem, &arena).term_sizes;
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_sweep *sweep = problem->operands[i].sweep;
        const int64_t count = problem->operands[i].elements;
        sizes[i] = 0;
        for (int t = 0; sweep && sweep->basis && t < bsv_sweep_weights(sweep); t++)
            sizes[i] +=
                largest_part((scalar)bsv_sweep_weight(sweep, problem->type, item->operands[i], t)) *
                largest_of((const scalar *)sweep->basis + t * count, count);
    }
}

/* How many times larger the terms are than their sum. */
static double cancellation_of(const workspace *space, int operand) {
    if (!(space->term_sizes[operand] > 0))
        return 1;
    const double largest =
        largest_of(space->item->operands[operand], space->problem->operands[operand].elements);
    return fmax(1, space->term_sizes[operand] / largest);
}

static double norm_of_a(const workspace *space, double scale) {
    return worse(frobenius_norm(space->m * space->n, space->a), space->term_sizes[0] * scale);
}

/* Returns its scale, or NaN if it should not have passed its screening. */
static double load_a(const workspace *space, bool is_hermitian) {
    const bsv_problem *problem = space->problem;
    const scalar *stored = space->item->operands[0];
    const int64_t count = problem->operands[0].elements;
    if (problem->pattern)
        memcpy(space->a, stored, (size_t)count * sizeof(scalar));
    else if (!is_hermitian)
        load_matrix(problem, space->m, space->n, stored, 1, space->a);
    else if (TYPED(bsv_load_screened)(problem, stored, space->a, space->real_work) != BSV_OK)
        return NAN;
    if (problem->options.assume >= BSV_ASSUME_LOWER)
        clear_triangle(space->n, problem->options.assume == BSV_ASSUME_LOWER, space->a);
    const double largest = largest_of(space->a, count);
    const real scale = largest > 0 ? unit_scale(largest) : 1;
    for (int64_t at = 0; at < count; at++)
        space->a[at] *= scale;
    return isfinite(largest) ? scale : NAN;
}

static double distance(int64_t count, const scalar *difference, double norm) {
    return relative(frobenius_norm(count, difference), norm);
}

static double skew_of(const workspace *space, enum CBLAS_TRANSPOSE first, int64_t k, int64_t length,
                      const scalar *vectors) {
    multiply(first, first == CblasNoTrans ? CblasConjTrans : CblasNoTrans, k, k, length, vectors,
             vectors, 0, space->products);
    return distance_from_identity(k, space->products);
}

static bool is_sorted(const real *values, int64_t count, real direction) {
    for (int64_t i = 1; i < count; i++)
        if (!(direction * values[i] >= direction * values[i - 1]))
            return false;
    return true;
}

/* It uses up the matrix. */
static bool find_spectrum(const workspace *space, scalar *matrix) {
    const lapack_int n = (lapack_int)space->n;
    return LAPACK_HEEV(LAPACK_COL_MAJOR, 'N', 'L', n, matrix, n, space->values, space->work,
                       3 * n IF_COMPLEX(, space->real_work)) == 0;
}

static double farthest_value(const real *stored, double scale, const real *expected,
                             int64_t count) {
    double error = 0;
    for (int64_t i = 0; i < count; i++)
        error = worse(error, fabs(stored[i] * scale - expected[i]));
    return error;
}

static double verify_pencil(workspace *space, const real *values, int64_t first, int64_t k) {
    bsv_pencil *pencil = &space->pencil;
    const int64_t n = space->n;
    TYPED(bsv_load_square)(space->problem, space->item->operands[1], pencil->b);
    if (TYPED(bsv_load_screened)(space->problem, space->item->operands[0], pencil->a,
                                 space->real_work) != BSV_OK ||
        TYPED(bsv_pencil_reduce)(pencil, space->a) != BSV_OK)
        return NAN;
    const double scale = pencil->a_scale * pencil->c_scale;
    double misfit = 0;
    if (!space->problem->options.values_only) {
        load_matrix(space->problem, n, k, space->item->results[BSV_EIGH_VECTORS], 1, space->left);
        for (int64_t j = 0; j < k; j++)
            space->values[j] = (real)(values[j] * scale);
        misfit = TYPED(bsv_pencil_residual)(pencil, k, space->values, space->left);
        if (k == n)
            return misfit;
    }
    /* A change of δ in A and B moves a value by up to δ ‖B⁻¹‖ (‖A‖ + |λ| ‖B‖). */
    if (!find_spectrum(space, space->a))
        return NAN;
    const double error = farthest_value(values, scale, space->values + first, k);
    const double largest = fmax(fabs((double)space->values[0]), fabs((double)space->values[n - 1]));
    const double bound = frobenius_norm(n * n, pencil->a) * pencil->c_scale +
                         largest * frobenius_norm(n * n, pencil->b);
    return find_spectrum(space, pencil->b)
               ? worse(misfit, relative(error * space->values[0], bound))
               : NAN;
}

static double verify_eigh(workspace *space) {
    const bsv_options *options = &space->problem->options;
    const int64_t n = space->n, first = options->subset.start, k = options->subset.stop - first;
    const real *values = space->item->results[BSV_EIGH_VALUES];
    if (!is_sorted(values, k, 1))
        return INFINITY;
    if (space->problem->operand_count > 1)
        return verify_pencil(space, values, first, k) /
               fmax(cancellation_of(space, 0), cancellation_of(space, 1));
    const double scale = load_a(space, true), norm = norm_of_a(space, scale);
    double misfit = 0;
    if (!options->values_only) {
        load_matrix(space->problem, n, k, space->item->results[BSV_EIGH_VECTORS], 1, space->left);
        for (int64_t at = 0; at < n * k; at++)
            space->right[at] = space->left[at] * (real)(values[at / n] * scale);
        multiply(CblasNoTrans, CblasNoTrans, n, k, n, space->a, space->left, 1, space->right);
        misfit = worse(distance(n * k, space->right, norm),
                       skew_of(space, CblasConjTrans, k, n, space->left));
        if (k == n)
            return misfit;
    }
    return isfinite(scale) && find_spectrum(space, space->a)
               ? worse(misfit,
                       relative(farthest_value(values, scale, space->values + first, k), norm))
               : NAN;
}

static double verify_cholesky(const workspace *space) {
    const int64_t n = space->n;
    const double scale = load_a(space, true), norm = norm_of_a(space, scale);
    load_matrix(space->problem, n, n, space->item->results[BSV_CHOLESKY_L], 1, space->left);
    double logdet = 0, log_sizes = (double)n;
    for (int64_t at = 0; at < n * n; at++) {
        const double term = at % n == at / n ? 2 * log((double)real_part(space->left[at])) : 0;
        logdet += at % n < at / n && space->left[at] != 0 ? NAN : term;
        log_sizes += fabs(term);
        space->right[at] = space->left[at] * (real)scale;
    }
    multiply(CblasNoTrans, CblasConjTrans, n, n, n, space->left, space->right, 1, space->a);
    return worse(distance(n * n, space->a, norm),
                 fabs(*(real *)space->item->results[BSV_CHOLESKY_LOGDET] - logdet) / log_sizes);
}

static double verify_svd(const workspace *space) {
    const int64_t m = space->m, n = space->n, k = bsv_min(m, n);
    const real *values = space->item->results[BSV_SVD_S];
    const double scale = load_a(space, false), norm = norm_of_a(space, scale);
    if (!is_sorted(values, k, -1) || !(values[k - 1] >= 0) || isnan(scale))
        return INFINITY;
    if (space->svd.matrix) {
        memcpy(space->svd.matrix, space->a, (size_t)(m * n) * sizeof(scalar));
        return TYPED(bsv_svd_steps).decompose(&space->svd)
                   ? relative(farthest_value(values, scale, space->svd.values, k), norm)
                   : NAN;
    }
    load_matrix(space->problem, m, k, space->item->results[BSV_SVD_U], 1, space->left);
    load_matrix(space->problem, k, n, space->item->results[BSV_SVD_VH], 1, space->right);
    const double left = skew_of(space, CblasConjTrans, k, m, space->left);
    const double skew = worse(left, skew_of(space, CblasNoTrans, k, n, space->right));
    for (int64_t at = 0; at < m * k; at++)
        space->left[at] *= (real)(values[at / m] * scale);
    multiply(CblasNoTrans, CblasNoTrans, m, n, k, space->left, space->right, 1, space->a);
    return worse(distance(m * n, space->a, norm), skew);
}

/* Row i of A: its values are `step` apart, and `columns` is NULL if it is dense. */
typedef struct {
    const scalar *values;
    const int32_t *columns;
    int64_t count, step;
} matrix_row;

static matrix_row row_of(const workspace *space, int64_t i) {
    const bsv_pattern *pattern = space->problem->pattern;
    if (!pattern)
        return (matrix_row){space->a + i, NULL, space->n, space->m};
    const int32_t start = pattern->row_start[i];
    return (matrix_row){space->a + start, pattern->column + start,
                        pattern->row_start[i + 1] - start, 1};
}

/* b is in `left` and x in `right`. */
static double side_error(const workspace *space) {
    const scalar *b = space->left, *x = space->right;
    scalar *gradient = memset(space->products, 0, (size_t)space->n * sizeof(scalar));
    double size = 0, plain[3] = {0}, scaled[3] = {0}; /* the largest misfit, row sum and b */
    for (int64_t j = 0; j < space->n; j++)
        size = worse(size, magnitude(x[j]));
    for (int64_t i = 0; i < space->m; i++) {
        const matrix_row row = row_of(space, i);
        scalar misfit = b[i];
        double sum = 0, largest = 0;
        for (int64_t k = 0; k < row.count; k++) {
            misfit -= row.values[k * row.step] * x[row.columns ? row.columns[k] : k];
            sum += magnitude(row.values[k * row.step]);
            largest = fmax(largest, largest_part(row.values[k * row.step]));
        }
        for (int64_t k = 0; k < row.count; k++)
            gradient[row.columns ? row.columns[k] : k] +=
                conjugate(row.values[k * row.step]) * misfit;
        const double own[] = {magnitude(misfit), sum, magnitude(b[i])};
        for (int k = 0; k < 3; k++) {
            plain[k] = worse(plain[k], own[k]);
            scaled[k] = worse(scaled[k], own[k] * unit_scale(largest));
        }
    }
    if (space->problem->operation == &bsv_lstsq_operation) {
        const double norm = frobenius_norm(space->problem->operands[0].elements, space->a);
        return distance(space->n, gradient,
                        norm * (norm * frobenius_norm(space->n, x) + frobenius_norm(space->m, b)));
    }
    const double error = relative(plain[0], plain[1] * size + plain[2]);
    /* A positive definite matrix is scaled by its diagonal instead, and one row of a sum may
     * cancel. */
    return space->problem->options.assume == BSV_ASSUME_SPD || space->term_sizes[0] > 0
               ? error
               : worse(error, relative(scaled[0], scaled[1] * size + scaled[2]));
}

static double verify_system(const workspace *space) {
    const bsv_problem *problem = space->problem;
    const double scale = load_a(space, problem->options.assume == BSV_ASSUME_SPD ||
                                           problem->options.uplo != BSV_UPLO_BOTH);
    const int64_t sides = problem->operands[problem->operand_count - 1].columns;
    const strides in_b = strides_of(problem, space->m, sides),
                  in_x = strides_of(problem, space->n, sides);
    const scalar *b = space->item->operands[1], *x = space->item->results[BSV_SYSTEM_X];
    double error = 0;
    for (int64_t side = 0; side < sides; side++) {
        for (int64_t i = 0; i < space->m; i++)
            space->left[i] =
                (b ? b[i * in_b.row + side * in_b.column] : (real)(i == side)) * (real)scale;
        for (int64_t j = 0; j < space->n; j++)
            space->right[j] = x[j * in_x.row + side * in_x.column];
        error = worse(error, side_error(space));
    }
    return error / cancellation_of(space, 0);
}

/* The limit is halved, as a run in single precision has seen the matrix after rounding. A stored
 * rcond may be an estimate, and of another scaling. */
static bool has_its_condition(const workspace *space) {
    enum { MOST_OVERESTIMATE = 1000 };
    const bsv_system_facts *facts = space->system.facts;
    const double *stored = bsv_batch_rcond(space->problem, space->item);
    return facts->status != BSV_NOT_HERMITIAN && facts->status != BSV_NONFINITE &&
           facts->rcond >= space->problem->options.rcond / 2 &&
           (!stored || *stored <= MOST_OVERESTIMATE * facts->rcond);
}

static bsv_code verify_item(const bsv_problem *problem, const bsv_batch *item, int variant,
                            void *memory, bsv_error *error) {
    (void)variant;
    *item->residual = NAN;
    if (*item->status != BSV_OK)
        return BSV_SUCCESS;
    bsv_arena arena = bsv_arena_at(memory);
    workspace space = carve(problem, &arena);
    space.item = item;
    const bsv_operation *operation = problem->operation;
    const double residual = operation == &bsv_eigh_operation       ? verify_eigh(&space)
                            : operation == &bsv_cholesky_operation ? verify_cholesky(&space)
                            : operation == &bsv_svd_operation      ? verify_svd(&space)
                                                                   : verify_system(&space);
    *item->residual = (float)residual;
    if (!(residual <= problem->options.tolerance))
        *item->status = BSV_INACCURATE;
    if (*item->status != BSV_OK || !has_condition(problem))
        return BSV_SUCCESS;
    BSV_TRY(TYPED(bsv_system_assess)(&space.system, item, error));
    if (!has_its_condition(&space))
        *item->status = BSV_ILL_CONDITIONED;
    return BSV_SUCCESS;
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    carve(problem, &arena);
    return arena.used;
}

const bsv_cpu_method TYPED(bsv_cpu_verify) = {.workspace_bytes = workspace_bytes,
                                              .solve = verify_item,
                                              .release = TYPED(bsv_system_release),
                                              .preview = weigh_terms,
                                              .takes_term_sizes = true};
