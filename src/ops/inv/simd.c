/* The method `simd` of inv, which inverts one matrix in each SIMD lane. With the factors of
 * linalg/cpu/simd_system.h,
 *
 *     (R A C)⁻¹ = U⁻¹ L⁻¹ P,   A⁻¹ = C (R A C)⁻¹ R. */
#include "linalg/cpu/simd_system.h"
#include "linalg/system.h"

typedef struct {
    workspace system;
    scalars (*columns)[MAX_SIZE]; /* of the inverse, one in each row */
} inverse_workspace;

static void lay_out(int64_t n, bsv_arena *arena, inverse_workspace *space) {
    place_matrices(n, arena, &space->system);
    space->columns =
        bsv_arena_take(arena, bsv_ceil_div(n, TOGETHER) * TOGETHER, sizeof *space->columns);
}

/* Subtracts Σ row[k]·x[c][k], over k from `first` to before `last`, from x[c][i] for each column c.
 * The differences are multiplied by `*factor`, unless that is NULL. */
static inline void eliminate(const scalars *row, int i, int first, int last, const scalars *factor,
                             scalars x[][MAX_SIZE]) {
    scalars sums[TOGETHER];
    for (int c = 0; c < TOGETHER; c++)
        sums[c] = x[c][i];
    for (int k = first; k < last; k++)
        for (int c = 0; c < TOGETHER; c++)
            sums[c] = minus(sums[c], times(row[k], x[c][k]));
    for (int c = 0; c < TOGETHER; c++)
        x[c][i] = factor ? times(sums[c], *factor) : sums[c];
}

/* Writes the columns of (R A C)⁻¹. */
static void invert(int n, const workspace *system, scalars columns[][MAX_SIZE]) {
    mask origin[MAX_SIZE]; /* the row of A that P has moved to each place */
    for (int i = 0; i < n; i++)
        origin[i] = (mask){0} + i;
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            const mask change = (origin[k] ^ origin[i]) & (system->pivot_rows[k] == i);
            origin[k] ^= change;
            origin[i] ^= change;
        }
    for (int first = 0; first < n; first += TOGETHER) {
        for (int c = first; c < first + TOGETHER; c++)
            for (int i = 0; i < n; i++)
                columns[c][i] = from_reals(pick(origin[i] == c, each(1), each(0)));
        for (int i = 1; i < n; i++)
            eliminate(system->factors[i], i, 0, i, NULL, columns + first);
        for (int i = n - 1; i >= 0; i--)
            eliminate(system->factors[i], i, i + 1, n, &system->factors[i][i], columns + first);
    }
}

/* Turns the columns of (R A C)⁻¹ into those of A⁻¹, and returns ‖(R A C)⁻¹‖₁. */
static reals unscale(int n, const workspace *system, scalars columns[][MAX_SIZE]) {
    reals norm = {0};
    for (int j = 0; j < n; j++) {
        reals sum = {0};
        for (int i = 0; i < n; i++) {
            sum += magnitudes(columns[j][i]);
            columns[j][i] =
                stretched(columns[j][i], system->column_scale[i] * system->row_scale[j]);
        }
        norm = larger(norm, sum);
    }
    return norm;
}

/* Replaces X by the mean of X and Xᴴ in the lanes whose A is exactly Hermitian. That mean is still
 * the inverse of a matrix near A. One triangle of X is not. */
static void match_mirrors(const bsv_problem *problem, const bsv_batch *group, int n,
                          scalars columns[][MAX_SIZE]) {
    const lane_sources sources = sources_of(problem, group, 0);
    mask is_hermitian = ~(mask){0};
    for (int i = 0; i < n && any(is_hermitian); i++)
        for (int j = 0; j <= i; j++)
            is_hermitian &= largest_parts(minus(load_entry(&sources, i * n + j),
                                                mirrored(load_entry(&sources, j * n + i)))) == 0;
    if (!any(is_hermitian))
        return;
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++) {
            const scalars mean =
                stretched(plus(columns[j][i], mirrored(columns[i][j])), each((real)0.5));
            columns[i][j] = pick_scalars(is_hermitian, mirrored(mean), columns[i][j]);
            columns[j][i] = pick_scalars(is_hermitian, mean, columns[j][i]);
        }
}

/* Stores column j of each inverse. Returns its residuals, or 0 if there is no check. */
static reals finish_column(const bsv_problem *problem, const bsv_batch *group, int n, int j,
                           const scalars *x, workspace *system) {
    const strides at = strides_of(problem, n, n);
    scalars b[MAX_SIZE];
    reals size = {0};
    for (int i = 0; i < n; i++) {
        b[i] = from_reals(i == j ? system->row_scale[i] : each(0));
        size = larger(size, magnitudes(x[i]));
        scalar *entry = (scalar *)group->results[BSV_SYSTEM_X] + i * at.row + j * at.column;
        for (int64_t lane = 0; lane < group->count; lane++)
            entry[lane * n * n] = lane_of(&x[i], (int)lane);
    }
    system->is_ordinary &= size <= ORDINARY_SIZE * ORDINARY_SIZE;
    return group->residual ? backward_error(n, system, b, x, size) : each(0);
}

static bsv_code solve_group(const bsv_problem *problem, const bsv_batch *group, int variant,
                            void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    inverse_workspace whole = {0}, *space = &whole;
    lay_out(problem->operands[0].rows, &arena, space);
    workspace *system = &space->system;
    const int n = (int)problem->operands[0].rows;
    load_and_factor(problem, group, n, system);
    invert(n, system, space->columns);
    const reals inverse_norm = unscale(n, system, space->columns);
    if (!problem->options.no_check)
        judge_condition(problem, group, 1 / (inverse_norm * system->norm1), system);
    match_mirrors(problem, group, n, space->columns);
    reals residual = {0};
    for (int j = 0; j < n; j++)
        residual = larger(residual, finish_column(problem, group, n, j, space->columns[j], system));
    return conclude_group(&TYPED(bsv_system_lapack), problem, group, system->is_ordinary, residual,
                          arena, error);
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    inverse_workspace space;
    lay_out(problem->operands[0].rows, &arena, &space);
    return bytes_with_lapack(arena.used, &TYPED(bsv_system_lapack), problem);
}

const bsv_cpu_implementation FOR_THIS_SET(bsv_inv_simd) = {.workspace_bytes = workspace_bytes,
                                                           .solve = solve_group,
                                                           .needs_no_blas = true,
                                                           .group = LANES};
