/* The method `simd` of solve, which solves one system in each SIMD lane. With the factors of
 * linalg/cpu/simd_system.h,
 *
 *     x = C U⁻¹ L⁻¹ P R b. */
#include "linalg/cpu/simd_system.h"
#include "linalg/system.h"

/* Returns the rcond of R A C, from all columns of U⁻¹ L⁻¹. The row swaps only reorder the columns
 * of the inverse, which does not change its 1-norm. */
static reals rcond_of(int n, const workspace *space) {
    reals norm = {0};
    for (int j = 0; j < n; j++) {
        scalars x[MAX_SIZE];
        reals sum = {0};
        for (int i = 0; i < n; i++)
            x[i] = from_reals(each((real)(i == j)));
        substitute(n, j, space, x);
        for (int i = 0; i < n; i++)
            sum += magnitudes(x[i]);
        norm = larger(norm, sum);
    }
    return 1 / (norm * space->norm1);
}

/* Solves for the right-hand side with index `rhs`, and stores x. Returns the residuals, or 0 if
 * there is no check. */
static reals solve_rhs(const bsv_problem *problem, const bsv_batch *group, int64_t rhs,
                       workspace *space) {
    const int n = (int)problem->operands[0].rows;
    const strides at = strides_of(problem, n, problem->operands[1].columns);
    const lane_sources sources = sources_of(problem, group, 1);
    scalars b[MAX_SIZE], x[MAX_SIZE];
    reals stored = {0}, largest = {0}, size = {0};
    for (int i = 0; i < n; i++) {
        const scalars entry = load_entry(&sources, i * at.row + rhs * at.column);
        x[i] = b[i] = stretched(entry, space->row_scale[i]);
        stored = larger(stored, largest_parts(entry));
        largest = larger(largest, largest_parts(b[i]));
    }
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++)
            swap_where(space->pivot_rows[k] == i, &x[k], &x[i]);
    substitute(n, 0, space, x);
    for (int i = 0; i < n; i++) {
        x[i] = stretched(x[i], space->column_scale[i]);
        size = larger(size, magnitudes(x[i]));
        scalar *entry = (scalar *)group->results[BSV_SYSTEM_X] + i * at.row + rhs * at.column;
        for (int lane = 0; lane < group->count; lane++)
            entry[lane * problem->operands[1].elements] = lane_of(&x[i], lane);
    }
    space->is_ordinary &= ((stored == 0) | is_within(largest, ORDINARY_SIZE)) &
                          (size <= ORDINARY_SIZE * ORDINARY_SIZE);
    return group->residual ? backward_error(n, space, b, x, size) : each(0);
}

static bsv_code solve_group(const bsv_problem *problem, const bsv_batch *group, int variant,
                            void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const int n = (int)problem->operands[0].rows;
    workspace whole = {0}, *space = &whole;
    place_matrices(n, &arena, space);
    load_and_factor(problem, group, n, space);
    if (!problem->options.no_check)
        judge_condition(problem, group, rcond_of(n, space), space);
    reals residual = {0};
    for (int64_t rhs = 0; rhs < problem->operands[1].columns; rhs++)
        residual = larger(residual, solve_rhs(problem, group, rhs, space));
    return conclude_group(&TYPED(bsv_system_lapack), problem, group, space->is_ordinary, residual,
                          arena, error);
}

static int64_t workspace_bytes(const bsv_problem *problem, int variant) {
    (void)variant;
    bsv_arena arena = {0};
    workspace space;
    place_matrices(problem->operands[0].rows, &arena, &space);
    return bytes_with_lapack(arena.used, &TYPED(bsv_system_lapack), problem);
}

const bsv_cpu_implementation FOR_THIS_SET(bsv_solve_simd) = {.workspace_bytes = workspace_bytes,
                                                             .solve = solve_group,
                                                             .needs_no_blas = true,
                                                             .group = LANES};
