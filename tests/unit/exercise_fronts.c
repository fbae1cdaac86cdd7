/* Launches the kernels of the methods `frontal`, `cudss` and `lanczos` in one process, for
 * compute-sanitizer. Item 1 holds a NaN, and no other may fail or be retried. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "core/sample_grid.h"
#include "exercise.h"
#include "ops/operations.h"

enum { ITEMS = 3, BAD_ITEM = 1 };

/* A symmetric matrix whose diagonal is 1, with other entries up to `coupling` over their number. */
static void fill(const bsv_problem *problem, const bsv_batch *batch, int operand, double coupling) {
    const bsv_pattern *pattern = problem->pattern;
    const int64_t parts = bsv_type_is_complex(problem->type) ? 2 : 1;
    bsv_fill(problem->type, batch->operands[operand], (int64_t)ITEMS * pattern->count, 0, 0);
    for (int64_t item = 0; item < ITEMS; item++)
        for (int32_t i = 0; i < pattern->rows; i++)
            for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
                const int32_t j = pattern->column[at];
                const double noise = bsv_random_uniform((uint64_t)(bsv_min(i, j) + operand + item),
                                                        (uint64_t)bsv_max(i, j));
                const double diagonal = item == BAD_ITEM ? NAN : 1;
                bsv_store_real(
                    problem->type, batch->operands[operand], (item * pattern->count + at) * parts,
                    i == j ? diagonal : noise * coupling * pattern->rows / pattern->count);
            }
}

static bsv_code solve_and_judge(const bsv_problem *problem, bsv_engine *engine,
                                const bsv_batch *batch, bsv_error *error) {
    fill(problem, batch, 0, 1);
    if (bsv_is_rhs(problem->operation, 1))
        bsv_fill(problem->type, batch->operands[1], (int64_t)ITEMS * problem->pattern->rows, 1, 0);
    else if (problem->operand_count > 1)
        fill(problem, batch, 1, 2);
    bsv_engine_tally tally = {0};
    BSV_TRY(bsv_engine_execute(engine, batch, &(bsv_gpu_call){.waits = true}, &tally, error));
    for (int64_t i = 0; i < ITEMS; i++)
        if (tally.retries > 1 || batch->status[i] != (i == BAD_ITEM ? BSV_NONFINITE : BSV_OK))
            return BSV_FAIL(error, BSV_FAILED, "item %" PRId64 " is %s, with %" PRId64 " retries",
                            i, bsv_status_name(batch->status[i]), tally.retries);
    return BSV_SUCCESS;
}

static bsv_code exercise(bsv_problem problem, const char *name, bsv_analysis *analysis,
                         bsv_error *error) {
    const int64_t n = analysis->pattern->rows;
    const bsv_resources resources = {1, .gpu_memory = BSV_GIB, .max_items = ITEMS};
    const bsv_shape stored[] = {{3, {ITEMS, n, n}},
                                {3, {ITEMS, n, bsv_is_rhs(problem.operation, 1) ? 1 : n}}};
    bsv_shape shape;
    const bsv_method *method = NULL;
    problem.pattern = analysis->pattern;
    problem.analysis = analysis;
    BSV_TRY(bsv_problem_define(&problem, stored, &shape, error));
    BSV_TRY(bsv_method_choose(&problem, name, BSV_DEVICE_GPU, &method, error));
    BSV_TRY(bsv_method_complete_analysis(method, analysis, &(bsv_analysis_input){0}, error));
    const bsv_code code = exercise_batch(&problem, method, &resources, solve_and_judge, error);
    if (code != BSV_SUCCESS)
        bsv_error_prefix(error, "%s, %s, n = %" PRId64, name, bsv_type_names[problem.type], n);
    return code;
}

static bsv_code exercise_methods(bsv_analysis *analysis, bool has_b, bsv_error *error) {
    const bool is_hermitian = analysis->is_hermitian;
    const bool has_cudss = bsv_gpu_load_cudss(&(bsv_text){""}, error) == BSV_SUCCESS;
    const bsv_assumption assume = is_hermitian ? BSV_ASSUME_SPD : BSV_ASSUME_GENERAL;
    for (unsigned type = 0; type < BSV_TYPE_COUNT; type++) {
        const bsv_problem system = {&bsv_solve_operation, type,
                                    .options = {.assume = assume, .with_logdet = is_hermitian}};
        const bsv_problem determinant = {&bsv_slogdet_operation, type, .options.assume = assume};
        const bsv_problem modes = {&bsv_eigh_operation, type, .options.subset = {true, 1, 3},
                                   .operand_count = 1 + has_b};
        BSV_TRY(exercise(system, "frontal", analysis, error));
        if (has_b)
            BSV_TRY(exercise(determinant, "frontal", analysis, error));
        if (has_cudss && !is_hermitian)
            BSV_TRY(exercise(system, "cudss", analysis, error));
        if (is_hermitian && bsv_type_is_double(type) == (bsv_type_is_complex(type) == has_b))
            BSV_TRY(exercise(modes, "lanczos", analysis, error));
    }
    return BSV_SUCCESS;
}

static bsv_code exercise_grid(int32_t n, int64_t unknowns, bool has_b, bsv_error *error) {
    const bsv_grid grid = bsv_grid_of(n, unknowns);
    bsv_pattern pattern = {n,
                           n,
                           (int32_t)grid.entries,
                           0,
                           bsv_indices(n + 1),
                           bsv_indices(grid.entries),
                           bsv_indices(n + 1),
                           bsv_indices(grid.entries),
                           bsv_indices(grid.entries)};
    bsv_code code = BSV_OUT_OF_MEMORY(error);
    if (pattern.row_start && pattern.column && pattern.column_start && pattern.row &&
        pattern.position) {
        bsv_grid_pattern(&grid, pattern.row_start, pattern.column);
        bsv_transpose(n, n, pattern.row_start, pattern.column, pattern.column_start, pattern.row,
                      pattern.position);
        code = BSV_SUCCESS;
    }
    for (int is_hermitian = 0; is_hermitian < 2 && code == BSV_SUCCESS; is_hermitian++) {
        bsv_analysis analysis;
        code =
            bsv_analyze(&pattern, is_hermitian ? BSV_SPARSE_LDL : BSV_SPARSE_LU, &analysis, error);
        if (code == BSV_SUCCESS)
            code = exercise_methods(&analysis, has_b, error);
        bsv_analysis_free(&analysis);
    }
    bsv_pattern_free(&pattern);
    return code;
}

/* The first grid has many small fronts, and the second has some that several thread blocks share.
 */
static bsv_code exercise_all(bsv_error *error) {
    BSV_TRY(exercise_grid(3 * 64, 3, true, error));
    return exercise_grid(50 * 9, 50, false, error);
}

int main(void) {
    return run_exercises(exercise_all, "every front ran");
}
