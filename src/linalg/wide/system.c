#include "linalg/wide/system.h"

#include <fenv.h>
#include <limits.h>
#include <string.h>

#include "core/option_parser.h"
#include "core/refinement.h"
#include "core/retry_limits.h"
#include "linalg/cpu/condition.h"
#include "linalg/wide/exact_sum.h"
#include "linalg/wide/sparse_hermitian.h"
#include "sparse/matching.h"

/* If a solve leaves a larger backward error than this, the LU factors have grown too much. */
#define STABLE_ERROR 0x1p-42

bsv_system TYPED(bsv_system_lay_out)(const bsv_problem *problem, bsv_assumption assume,
                                     bsv_arena *arena) {
    const bsv_operand *operand = &problem->operands[bsv_inverted_operand(problem)];
    const int64_t n = operand->rows, entries = operand->elements;
    const int64_t panel = problem->pattern ? n : BSV_PANEL_COLUMNS * n;
    const bool may_match = assume != BSV_ASSUME_SPD;
    bsv_system system = {problem, {(int32_t)n, problem->pattern}, .assume = assume};
    system.properties = bsv_arena_take(arena, 1, sizeof *system.properties);
    system.matrix = bsv_arena_take(arena, entries, sizeof(scalar));
    if (operand->has_term_sizes)
        system.terms = bsv_arena_take(arena, entries, sizeof(scalar));
    system.row_power = bsv_arena_take(arena, 2 * n, sizeof(int));
    system.column_power = system.row_power ? system.row_power + n : NULL;
    system.first_powers = bsv_arena_take(arena, 2 * n, sizeof(int));
    system.best_powers = bsv_arena_take(arena, 2 * n, sizeof(int));
    system.factors = bsv_arena_take(arena, problem->pattern ? 0 : entries, sizeof(scalar));
    system.reflector_factors = bsv_arena_take(arena, problem->pattern ? 0 : n, sizeof(scalar));
    system.pivots = bsv_arena_take(arena, n, sizeof(lapack_int));
    system.panel = bsv_arena_take(arena, bsv_max(panel, 2 * n), sizeof(scalar));
    system.work = bsv_arena_take(arena, panel, sizeof(scalar));
    system.low_parts = bsv_arena_take(arena, n, sizeof(scalar));
    system.sizes = bsv_arena_take(arena, 2 * n, sizeof(double));
    system.exponents = bsv_arena_take(arena, may_match ? entries : 0, sizeof(int16_t));
    system.matching_work = bsv_arena_take(arena, BSV_MATCHING_WORK_PER_ROW * n, sizeof(int32_t));
    return system;
}

void TYPED(bsv_system_subtract)(const bsv_system *system, const scalar *y, bool is_exact,
                                scalar *rest) {
    const bsv_columns columns = system->columns;
    if (!is_exact && !columns.pattern) {
        BLAS(gemv)
        (CblasColMajor, CblasNoTrans, columns.n, columns.n, BLAS_FACTOR(-1), system->matrix,
         columns.n, y, 1, BLAS_FACTOR(1), rest, 1);
        return;
    }
    scalar *low = memset(system->low_parts, 0, (size_t)columns.n * sizeof(scalar));
    for (int32_t j = 0; j < columns.n; j++) {
        const int64_t stop = y[j] == 0 ? 0 : bsv_column_start(columns, j + 1);
        for (int64_t at = bsv_column_start(columns, j); at < stop; at++) {
            const int32_t i = bsv_row_at(columns, j, at);
            if (system->matrix[at] != 0)
                subtract_product(system->matrix[at], y[j], &rest[i], &low[i]);
        }
    }
    for (int32_t i = 0; i < columns.n; i++)
        rest[i] += low[i];
}

static double norm1_of(int64_t count, const scalar *vector) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += magnitude(vector[i]);
    return sum;
}

static double matrix_norm1(const bsv_system *system) {
    const bsv_columns columns = system->columns;
    double norm = 0;
    for (int32_t j = 0; j < columns.n; j++) {
        double sum = 0;
        for (int64_t at = bsv_column_start(columns, j); at < bsv_column_start(columns, j + 1); at++)
            sum += entry_size(system, at);
        norm = worse(norm, sum);
    }
    return norm;
}

/* Solves (R A C) y = b for the b in the first n numbers of the panel, and leaves y in the next n.
 * Returns ‖b − (R A C) y‖₁. */
static double misfit_of_solve(const bsv_system *system) {
    const int32_t n = system->columns.n;
    scalar *rest = system->panel, *y = rest + n;
    memcpy(y, rest, (size_t)n * sizeof(scalar));
    TYPED(bsv_system_divide)(system, false, 1, y);
    TYPED(bsv_system_subtract)(system, y, true, rest);
    return norm1_of(n, rest);
}

/* Whether the factors solve a random right-hand side with a small backward error. */
static bool has_stable_factors(const bsv_system *system) {
    const int32_t n = system->columns.n;
    for (int32_t i = 0; i < n; i++)
        system->panel[i] = bsv_random_uniform(0, (uint64_t)i);
    const double misfit = misfit_of_solve(system);
    /* Growth can also make y far too large, which hides the misfit. But so does a singular matrix,
     * and QR tells the two apart. */
    return misfit <= STABLE_ERROR * matrix_norm1(system) * norm1_of(n, system->panel + n);
}

/* Computes the whole inverse, a panel at a time, and returns its column with the largest 1-norm. */
static bsv_inverse_column largest_dense_column(const bsv_system *system) {
    const int64_t n = system->columns.n;
    bsv_inverse_column largest = {0};
    for (int64_t first = 0; first < n; first += BSV_PANEL_COLUMNS) {
        const int64_t count = bsv_min(BSV_PANEL_COLUMNS, n - first);
        for (int64_t at = 0; at < n * count; at++)
            system->panel[at] = at % n == first + at / n;
        TYPED(bsv_system_divide)(system, false, (int)count, system->panel);
        for (int64_t k = 0; k < count; k++) {
            const double norm = norm1_of(n, system->panel + k * n);
            if (!(norm <= largest.norm1) && !isnan(largest.norm1))
                largest = (bsv_inverse_column){first + k, norm};
        }
    }
    return largest;
}

static void divide_one(const void *system, bool adjoint, void *vector) {
    TYPED(bsv_system_divide)(system, adjoint, 1, vector);
}

/* Estimates the largest column of the inverse by Hager's method. The random starting vectors differ
 * from those of every first try. */
static bsv_inverse_column largest_sparse_column(const bsv_system *system, double norm) {
    enum { STARTS = 2, ROUNDS = 3 };
    const bsv_inverse inverse = {divide_one, system, system->columns.n};
    bsv_inverse_column largest = {0};
    for (uint64_t start = 0; start < STARTS; start++) {
        const bsv_inverse_column found = TYPED(bsv_largest_inverse_column)(
            inverse, bsv_random_bits(bsv_estimate_key(norm), start), ROUNDS, system->panel);
        if (!(found.norm1 <= largest.norm1) && !isnan(largest.norm1))
            largest = found;
    }
    return largest;
}

/* Returns the rcond of R A C. The factors are exact for a nearby matrix, which may be nonsingular
 * even if A is singular. So if rcond is small, the largest column of the computed inverse must also
 * satisfy the equations of R A C itself, or else rcond is lowered to below eps. */
static double measure_rcond(const bsv_system *system) {
    const double norm = matrix_norm1(system);
    const bsv_inverse_column column = system->columns.pattern ? largest_sparse_column(system, norm)
                                                              : largest_dense_column(system);
    const double rcond = bsv_rcond_of(norm, column.norm1);
    if (rcond > 0x1p10 * STABLE_ERROR)
        return rcond;
    for (int32_t i = 0; i < system->columns.n; i++)
        system->panel[i] = i == column.index;
    return misfit_of_solve(system) < BSV_SINGULAR_MISFIT ? rcond : fmin(rcond, DBL_EPSILON / 2);
}

static void load(const bsv_system *system, const void *stored, scalar *matrix) {
    if (system->columns.pattern)
        TYPED(bsv_load_sparse)(system->problem, stored, matrix);
    else
        TYPED(bsv_load_square)(system->problem, stored, matrix);
}

static void load_unscaled(const bsv_system *system, const bsv_batch *item) {
    load(system, item->operands[bsv_inverted_operand(system->problem)], system->matrix);
    if (system->terms)
        load(system, item->term_sizes, system->terms);
}

/* Whether growth has spoiled the LU factors, or may be the cause of their zero pivot. Sparse LU
 * leaves no factors to look at after a zero pivot. */
static bool needs_qr(const bsv_system *system) {
    if (system->properties->status == BSV_OK)
        return !has_stable_factors(system);
    return !system->columns.pattern && have_grown(system->columns.n, system->factors);
}

/* Partial pivoting can multiply the fill of a large matrix, so that one tries the diagonal first.
 */
static bsv_code factor_stably(const bsv_system *system, bsv_error *error) {
    bsv_system_properties *properties = system->properties;
    const bool is_large = system->columns.pattern && system->problem->analysis->prefers_supernodes;
    properties->by_qr = false;
    properties->pivots_partially = !is_large;
    BSV_TRY(TYPED(bsv_system_factor)(system, error));
    while (system->assume == BSV_ASSUME_GENERAL && !properties->by_qr && needs_qr(system)) {
        properties->by_qr = properties->pivots_partially;
        properties->pivots_partially = true;
        BSV_TRY(TYPED(bsv_system_factor)(system, error));
    }
    return BSV_SUCCESS;
}

static bool has_zero_line(const bsv_system *system) {
    const bsv_columns columns = system->columns;
    double *sums = memset(system->sizes, 0, 2 * (size_t)columns.n * sizeof *sums);
    for (int32_t j = 0; j < columns.n; j++)
        for (int64_t at = bsv_column_start(columns, j); at < bsv_column_start(columns, j + 1);
             at++) {
            sums[bsv_row_at(columns, j, at)] += largest_part(system->matrix[at]);
            sums[columns.n + j] += largest_part(system->matrix[at]);
        }
    for (int64_t line = 0; line < 2 * (int64_t)columns.n; line++)
        if (sums[line] == 0)
            return true;
    return false;
}

/* Growth can cancel a pivot of sparse LU although the matrix is regular. So the next sturdier
 * factorization takes over, if it finds a good condition. */
static bsv_code question_zero_pivot(const bsv_system *system, bsv_error *error) {
    bsv_system_properties *properties = system->properties;
    properties->by_qr = properties->pivots_partially;
    properties->pivots_partially = true;
    BSV_TRY(TYPED(bsv_system_factor)(system, error));
    properties->rcond = properties->status == BSV_OK ? measure_rcond(system) : 0;
    if (!(properties->rcond >= STABLE_ERROR)) {
        properties->status = BSV_SINGULAR;
        properties->rcond = 0;
    }
    return BSV_SUCCESS;
}

/* Scales the loaded matrix by the present exponents, factors it, and sets its status and rcond. */
static bsv_code scale_and_factor(const bsv_system *system, bsv_error *error) {
    bsv_system_properties *properties = system->properties;
    (void)feclearexcept(FE_UNDERFLOW); /* it cannot fail where that flag exists */
    TYPED(bsv_system_scale)(system);
    BSV_TRY(factor_stably(system, error));
    properties->has_underflowed = fetestexcept(FE_UNDERFLOW) && !has_zero_line(system);
    if (system->columns.pattern && system->assume == BSV_ASSUME_GENERAL &&
        properties->status == BSV_SINGULAR && !has_zero_line(system))
        return question_zero_pivot(system, error);
    properties->rcond = properties->status == BSV_OK ? measure_rcond(system) : 0;
    return BSV_SUCCESS;
}

static bool are_uneven(int32_t count, const int *powers) {
    int least = powers[0], most = powers[0];
    for (int32_t k = 1; k < count; k++) {
        least = powers[k] < least ? powers[k] : least;
        most = powers[k] > most ? powers[k] : most;
    }
    return most - least >= BSV_UNEVEN_BITS;
}

/* Whether some column has a 1-norm far above the mean. A full row or column among sparse ones, such
 * as that of a constraint, determines the norm by itself. */
static bool has_heavy_column(const bsv_system *system) {
    const bsv_columns columns = system->columns;
    double sum = 0;
    for (int64_t at = 0; at < entry_count(system); at++)
        sum += entry_size(system, at);
    return matrix_norm1(system) > (1 << BSV_UNEVEN_BITS) * sum / columns.n;
}

/* Tries scaling by a matching, and then rebalances while that at least doubles rcond. Leaves the
 * best scaling applied and factored. This is needed because equilibration can fail for a sparse
 * matrix whose rows and columns both differ in units. */
static bsv_code try_other_scalings(const bsv_system *system, const bsv_batch *item,
                                   bsv_error *error) {
    enum { MOST_TRIES = 4 };
    bsv_system_properties *properties = system->properties;
    const size_t bytes = 2 * (size_t)system->columns.n * sizeof(int);
    double to_beat =
        fmax(BSV_LEAST_SCALING_GAIN * properties->rcond, system->problem->options.rcond);
    bool last_is_best = false;
    memcpy(system->best_powers, system->row_power, bytes);
    for (int try = 0; try < MOST_TRIES && (try == 0 || properties->status == BSV_OK); try++) {
        if (try > 0)
            TYPED(bsv_system_rebalance)(system);
        load_unscaled(system, item);
        if (try == 0)
            TYPED(bsv_system_match)(system);
        const double before = try > 0 ? properties->rcond : -1;
        BSV_TRY(scale_and_factor(system, error));
        last_is_best = properties->rcond >= to_beat;
        if (last_is_best) {
            to_beat = properties->rcond;
            memcpy(system->best_powers, system->row_power, bytes);
        }
        if (properties->rcond >= BSV_GOOD_RCOND || !(properties->rcond > 2 * before))
            break;
    }
    if (last_is_best)
        return BSV_SUCCESS;
    memcpy(system->row_power, system->best_powers, bytes);
    load_unscaled(system, item);
    return scale_and_factor(system, error);
}

static bsv_status screen(const bsv_system *system, const void *stored) {
    if (!system->columns.pattern)
        return TYPED(bsv_load_screened)(system->problem, stored, system->matrix, system->sizes);
    if (system->assume != BSV_ASSUME_SPD) {
        load(system, stored, system->matrix);
        return isfinite(largest_of(system->matrix, entry_count(system))) ? BSV_OK : BSV_NONFINITE;
    }
    const bsv_status status = TYPED(bsv_load_sparse_hermitian)(
        system->problem, stored, system->matrix, system->sizes, system->sizes + system->columns.n);
    for (int64_t at = 0; at < entry_count(system); at++) /* which turns rows into columns */
        system->matrix[at] = conjugate(system->matrix[at]);
    return status;
}

bsv_code TYPED(bsv_system_assess)(const bsv_system *system, const bsv_batch *item,
                                  bsv_error *error) {
    const bsv_problem *problem = system->problem;
    const int operand = bsv_inverted_operand(problem), n = system->columns.n;
    const double limit = bsv_given_number(problem->options.rcond);
    bsv_system_properties *properties = system->properties;
    if (properties->is_assessed && problem->operands[operand].is_shared)
        return BSV_SUCCESS;
    properties->is_assessed = true;
    properties->is_rescued = false;
    properties->status = screen(system, item->operands[operand]);
    if (properties->status != BSV_OK)
        return BSV_SUCCESS;
    if (system->terms)
        load(system, item->term_sizes, system->terms);
    TYPED(bsv_system_equilibrate)(system);
    memcpy(system->first_powers, system->row_power, 2 * (size_t)n * sizeof(int));
    BSV_TRY(scale_and_factor(system, error));
    properties->first_rcond = properties->rcond;
    if (properties->rcond < fmax(BSV_GOOD_RCOND, problem->options.rcond) &&
        system->assume != BSV_ASSUME_SPD &&
        (are_uneven(n, system->row_power) || are_uneven(n, system->column_power) ||
         has_heavy_column(system)))
        BSV_TRY(try_other_scalings(system, item, error));
    if (properties->status == BSV_OK && !(properties->rcond >= limit))
        properties->status = BSV_ILL_CONDITIONED;
    properties->is_rescued = properties->status == BSV_OK && !(properties->first_rcond >= limit);
    return BSV_SUCCESS;
}

/* An unknown that is exactly zero has not been reached by b, and so not by its errors. */
bool TYPED(bsv_system_swamps)(const bsv_system *system, const int *powers, const scalar *y,
                              double epsilon) {
    enum { LEAST_CORRECT_BITS = 7 };
    const int32_t n = system->columns.n;
    const double largest = system->properties->is_rescued ? largest_of(y, n) : 0;
    if (!(largest > 0))
        return false;
    int most_power = INT_MIN, of_x = INT_MIN;
    for (int32_t j = 0; j < n; j++)
        if (y[j] != 0) {
            most_power = (int)bsv_max(most_power, powers[j]);
            of_x = (int)bsv_max(of_x, powers[j] + ilogb(largest_part(y[j])));
        }
    return most_power + ilogb(largest) + ilogb(epsilon / system->properties->rcond) >
           of_x - LEAST_CORRECT_BITS;
}
