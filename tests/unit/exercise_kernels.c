/* Launches the kernels of the methods in one process, so that compute-sanitizer starts only once:
 * item 1 holds a NaN, and all others must be ok. Only item 2, which is graded, may be retried. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/gpu.h"
#include "base/system.h"
#include "core/point_grid.h"
#include "core/sample_grid.h"
#include "core/sweep_sizes.h"
#include "exercise.h"
#include "ops/operations.h"
#include "sparse/pivots.h"

enum { BAD_ITEM = 1, GRADED_ITEM = 2, GRID_UNKNOWNS = 2, GRID_ROWS = 50 };
enum { VIEW_ROWS = 37, VIEW_COLUMNS = 19 };

/* Puts the first row and column of a dense item in other units. */
static void grade(const bsv_problem *problem, void *item) {
    const bsv_operand *a = &problem->operands[0];
    const int64_t parts = bsv_type_is_complex(problem->type) ? 2 : 1;
    for (int64_t i = 0; i < a->rows * a->columns * parts; i++) {
        const int times = (i / parts < a->columns) + (i / parts % a->columns == 0);
        if (bsv_type_is_double(problem->type))
            ((double *)item)[i] /= (double)(1LL << 20 * times);
        else
            ((float *)item)[i] /= (float)(1 << 10 * times);
    }
}

static void fill(const bsv_problem *problem, const bsv_batch *batch) {
    const int64_t n = problem->operands[0].rows;
    const bsv_samples samples = {BSV_SAMPLE_SPD, problem->type, n, 0};
    const bsv_pattern *pattern = problem->pattern;
    if (!pattern) {
        for (int i = 0; i < problem->operand_count; i++) {
            const int64_t bytes = bsv_operand_span(problem, i, batch->count);
            bsv_sample_rows(&samples, i * n, bytes / (n * bsv_type_size(problem->type)),
                            batch->operands[i]);
        }
        if (!problem->operands[0].is_shared && !problem->operands[0].sweep &&
            batch->count > GRADED_ITEM)
            grade(problem, bsv_batch_slice(problem, batch, GRADED_ITEM, 1).operands[0]);
        /* The zero matrix takes the SVD's rarest paths. */
        if (problem->operation == &bsv_svd_operation || problem->operation == &bsv_lstsq_operation)
            memset(batch->operands[0], 0, (size_t)bsv_operand_bytes(problem, 0));
        return;
    }
    const bsv_grid grid = bsv_grid_of(n, GRID_UNKNOWNS);
    for (int64_t i = 0; i < batch->count; i++) {
        const bsv_batch item = bsv_batch_slice(problem, batch, i, 1);
        double complex unused[GRID_ROWS];
        if (problem->operand_count == 1)
            bsv_grid_item(&grid, pattern->row_start, pattern->column, &samples, i, item.operands[0],
                          unused);
        for (int64_t rhs = 0; rhs < problem->operands[1].columns; rhs++)
            bsv_grid_item(&grid, pattern->row_start, pattern->column, &samples, i + rhs,
                          item.operands[0],
                          (char *)item.operands[1] + rhs * n * bsv_type_size(problem->type));
    }
}

static bsv_code solve_and_judge(const bsv_problem *problem, bsv_engine *engine,
                                const bsv_batch *batch, bsv_error *error) {
    fill(problem, batch);
    const int spoiled = problem->operands[0].is_shared;
    const bsv_batch bad = bsv_batch_slice(problem, batch, BAD_ITEM, 1);
    memset(bad.operands[spoiled], 0xFF, (size_t)bsv_operand_bytes(problem, spoiled));
    bsv_engine_tally tally = {0};
    BSV_TRY(bsv_engine_execute(engine, batch, &(bsv_gpu_call){.waits = true}, &tally, error));
    const int64_t retries = tally.retries;
    for (int64_t i = 0; i < batch->count; i++)
        if (retries > 1 || batch->status[i] != (i == BAD_ITEM ? BSV_NONFINITE : BSV_OK))
            return BSV_FAIL(error, BSV_FAILED, "item %" PRId64 " is %s, with %" PRId64 " retries",
                            i, bsv_status_name(batch->status[i]), retries);
    return BSV_SUCCESS;
}

static bsv_code exercise(const bsv_problem *problem, const char *name, int64_t count,
                         bsv_error *error) {
    const bsv_resources resources = {.threads = 1,
                                     .gpu_memory = BSV_GIB,
                                     .max_items = count,
                                     /* The GPU can use pinned memory as its own. */
                                     .is_resident = bsv_type_is_complex(problem->type)};
    const bsv_method *method = NULL;
    BSV_TRY(bsv_method_choose(problem, name, BSV_DEVICE_GPU, &method, error));
    const bsv_code code = exercise_batch(problem, method, &resources, solve_and_judge, error);
    if (code != BSV_SUCCESS)
        bsv_error_prefix(error, "%s by %s, %s, n = %" PRId64, problem->operation->name, name,
                         bsv_type_names[problem->type], problem->operands[0].rows);
    return code;
}

static bsv_code exercise_eigh(const char *method, bsv_type type, int64_t n, bsv_error *error) {
    const bsv_range upper_half = {true, n / 2, n};
    const bsv_options variants[] = {
        {.phase = BSV_PHASE_LARGEST},
        {.subset = upper_half,
         .uplo = BSV_UPLO_UPPER,
         .column_major = true,
         .phase = BSV_PHASE_LAST},
        {.subset = upper_half, .values_only = true},
    };
    const bool takes_b = n <= BSV_FUSED_MAX_SIZE || strcmp(method, "fused") != 0;
    const int64_t count = n <= 8 ? 35 : 5; /* whole warps and a part of one */
    for (size_t i = 0; i < 2 * (sizeof variants / sizeof *variants); i += takes_b ? 1 : 2) {
        bsv_problem problem = {&bsv_eigh_operation, type, variants[i / 2],
                               .operand_count = 1 + (int)i % 2};
        bsv_shape batch, stored[] = {{3, {count, n, n}}, {3, {i / 2 == 1 ? 1 : count, n, n}}};
        BSV_TRY(bsv_problem_define(&problem, stored, &batch, error));
        BSV_TRY(exercise(&problem, method, count, error));
    }
    return BSV_SUCCESS;
}

/* The method `block` has a kernel for each of these sizes. The last fits no shared memory in double
 * precision. */
static bsv_code exercise_large_eigh(bsv_type type, bsv_error *error) {
    static const int64_t sizes[] = {49, 65, 97, 129, 257};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const int64_t n = sizes[i];
        bsv_problem problem = {&bsv_eigh_operation, type, .options = {.subset = {true, n - 9, n}},
                               .operand_count = 2};
        bsv_shape batch, stored[] = {{3, {BAD_ITEM + 1, n, n}}, {3, {BAD_ITEM + 1, n, n}}};
        BSV_TRY(bsv_problem_define(&problem, stored, &batch, error));
        BSV_TRY(exercise(&problem, "block", BAD_ITEM + 1, error));
    }
    return BSV_SUCCESS;
}

static bsv_code exercise_dense(const char *method, bsv_type type, int64_t n, bsv_error *error) {
    static const struct {
        const bsv_operation *operation;
        bsv_options options;
        int rhs_count, fewer_columns, more_columns;
        bool is_shared;
    } cases[] = {{&bsv_cholesky_operation, .options = {.uplo = BSV_UPLO_UPPER}},
                 {&bsv_solve_operation, .rhs_count = 2},
                 {&bsv_inv_operation, .options = {.assume = BSV_ASSUME_SPD, .column_major = true}},
                 {&bsv_inv_operation, .rhs_count = 0},
                 {&bsv_svd_operation, .fewer_columns = 1},
                 {&bsv_svd_operation, .options = {.values_only = true}},
                 {&bsv_slogdet_operation, .rhs_count = 0},
                 {&bsv_slogdet_operation, .options = {.assume = BSV_ASSUME_SPD}},
                 {&bsv_solve_operation, .rhs_count = 1, .is_shared = true},
                 {&bsv_lstsq_operation, .rhs_count = 2, .fewer_columns = 1},
                 {&bsv_lstsq_operation, .rhs_count = 1, .more_columns = 2}};
    const size_t served = strcmp(method, "fused") == 0 ? 8 : sizeof cases / sizeof *cases;
    const int64_t count = n <= 8 ? 35 : 3;
    for (size_t i = 0; i < served; i++) {
        bsv_problem problem = {cases[i].operation, type, .options = cases[i].options};
        const int64_t columns = n - cases[i].fewer_columns + cases[i].more_columns;
        const bsv_shape stored[] = {{3, {cases[i].is_shared ? 1 : count, n, columns}},
                                    {3, {count, n, cases[i].rhs_count}}};
        bsv_shape batch;
        BSV_TRY(bsv_problem_define(&problem, stored, &batch, error));
        BSV_TRY(exercise(&problem, method, count, error));
    }
    return BSV_SUCCESS;
}

static bsv_code exercise_fits(bsv_type type, bsv_error *error) {
    static const struct {
        const char *method;
        int rows, columns;
    } cases[] = {{"fused", 7, 2},  {"fused", 30, 6}, {"fused", 20, 8}, {"fused", 600, 3},
                 {"jacobi", 4, 3}, {"jacobi", 5, 8}, {"block", 20, 19}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (bsv_type_is_double(type) && strcmp(cases[i].method, "fused") == 0)
            continue;
        bsv_problem problem = {.operation = &bsv_lstsq_operation, .type = type};
        const bsv_shape stored[] = {{3, {9, cases[i].rows, cases[i].columns}},
                                    {3, {9, cases[i].rows, 2}}};
        bsv_shape batch;
        BSV_TRY(bsv_problem_define(&problem, stored, &batch, error));
        BSV_TRY(exercise(&problem, cases[i].method, 9, error));
    }
    return BSV_SUCCESS;
}

/* Each size of grid, and then the stages that serve larger items. */
static bsv_code exercise_cholesky(bsv_type type, bsv_error *error) {
    static const int sizes[] = {32, 48, 61, 65};
    for (size_t i = 0; i < 2 * (sizeof sizes / sizeof *sizes); i++) {
        bsv_problem problem = {&bsv_cholesky_operation, type, .options.no_check = i % 2};
        const bsv_shape stored = {3, {3, sizes[i / 2], sizes[i / 2]}};
        bsv_shape batch;
        BSV_TRY(bsv_problem_define(&problem, &stored, &batch, error));
        BSV_TRY(exercise(&problem, "block", 3, error));
    }
    return BSV_SUCCESS;
}

static bsv_code exercise_systems(const bsv_analysis *analysis, bsv_type type, bsv_error *error) {
    static const struct {
        const bsv_operation *operation;
        const char *method;
        int64_t matrices;
    } cases[] = {{&bsv_solve_operation, "lu", 19},    {&bsv_solve_operation, "lu", 1},
                 {&bsv_solve_operation, "dense", 19}, {&bsv_solve_operation, "dense", 1},
                 {&bsv_solve_operation, "qr", 19},    {&bsv_lstsq_operation, "qr", 19},
                 {&bsv_slogdet_operation, "lu", 19}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (!BSV_WITH_CSRQR && strcmp(cases[i].method, "qr") == 0)
            continue;
        bsv_problem problem = {cases[i].operation, type, .pattern = analysis->pattern,
                               .analysis = analysis};
        const bsv_shape stored[] = {{3, {cases[i].matrices, GRID_ROWS, GRID_ROWS}},
                                    {3, {19, GRID_ROWS, 2}}};
        bsv_shape batch;
        BSV_TRY(bsv_problem_define(&problem, stored, &batch, error));
        BSV_TRY(exercise(&problem, cases[i].method, 19, error));
    }
    return BSV_SUCCESS;
}

static bsv_code exercise_sparse(bsv_error *error) {
    enum { MOST_ENTRIES = GRID_ROWS * 5 * GRID_UNKNOWNS };
    int32_t row_start[GRID_ROWS + 1], column_start[GRID_ROWS + 1] = {0};
    int32_t column[MOST_ENTRIES], row[MOST_ENTRIES], position[MOST_ENTRIES];
    const bsv_grid grid = bsv_grid_of(GRID_ROWS, GRID_UNKNOWNS);
    bsv_grid_pattern(&grid, row_start, column);
    bsv_transpose(GRID_ROWS, GRID_ROWS, row_start, column, column_start, row, position);
    const bsv_pattern pattern = {GRID_ROWS, GRID_ROWS, row_start[GRID_ROWS], 0,
                                 row_start, column,    column_start,         row,
                                 position};
    bsv_analysis analysis;
    bsv_code code = bsv_analyze(&pattern, BSV_SPARSE_LU, &analysis, error);
    if (code == BSV_SUCCESS)
        code = bsv_analyze_qr(&analysis, error);
    if (code == BSV_SUCCESS)
        code = bsv_choose_pivots(&analysis, 0, NULL, NULL, BSV_GIB, error);
    for (unsigned type = 0; code == BSV_SUCCESS && type < BSV_TYPE_COUNT; type++)
        code = exercise_systems(&analysis, type, error);
    bsv_analysis_free(&analysis);
    return code;
}

/* A = c I as a sweep, and as a gather of one value to each diagonal entry. */
static bsv_code exercise_sweeps(bsv_error *error) {
    static const double basis[] = {1, 0, 0, 1}, sizes[] = {1};
    bsv_move moves[] = {{0, 0, 1}, {3, 0, 1}};
    const bsv_sweep sweeps[] = {{1, .basis = basis, .sizes = sizes},
                                {1, .gather = &(bsv_gather){2, moves}}};
    for (int i = 0; i < 2; i++) {
        bsv_problem problem = {.operation = &bsv_eigh_operation, .type = BSV_FLOAT64};
        bsv_shape batch;
        BSV_TRY(bsv_problem_define(&problem, &(bsv_shape){3, {300, 2, 2}}, &batch, error));
        problem.operands[0].sweep = &sweeps[i];
        BSV_TRY(exercise(&problem, "auto", 300, error));
    }
    return BSV_SUCCESS;
}

/* The same sweep where its condition is judged. */
static bsv_code exercise_cancellation(bsv_error *error) {
    bsv_sweep sweep = {1, .basis = (const double[]){1, 0, 0, 1}};
    bsv_problem problem = {.operation = &bsv_inv_operation, .type = BSV_FLOAT64};
    bsv_shape batch;
    problem.operands[0].has_term_sizes = true;
    BSV_TRY(bsv_problem_define(&problem, &(bsv_shape){3, {300, 2, 2}}, &batch, error));
    problem.operands[0].sweep = &sweep;
    bsv_code code = bsv_sweep_measure(&problem, 0, &sweep, error);
    if (code == BSV_SUCCESS)
        code = exercise(&problem, "auto", 300, error);
    bsv_sweep_free_sizes(&sweep);
    return code;
}

/* Packs a transposed view of a matrix in GPU memory, and copies it back to a reversed view. */
static bsv_code copy_through_views(const bsv_gpu_backend *backend, float *memory, float *host,
                                   bsv_error *error) {
    enum { COUNT = VIEW_ROWS * VIEW_COLUMNS, BYTES = COUNT * sizeof(float) };
    const bsv_view transposed = {
        (char *)memory, sizeof(float), 2, {VIEW_COLUMNS, VIEW_ROWS}, {1, VIEW_COLUMNS}};
    const bsv_view reversed = {(char *)(memory + COUNT - 1), sizeof(float), 1, {COUNT}, {-1}};
    for (int at = 0; at < COUNT; at++)
        host[at] = (float)at;
    BSV_TRY(backend->copy(memory, host, BYTES, error));
    BSV_TRY(backend->copy_view(0, &(bsv_view_copy_job){transposed, 0, COUNT, memory + COUNT, false},
                               NULL, error));
    BSV_TRY(backend->copy_view(0, &(bsv_view_copy_job){reversed, 0, COUNT, memory + COUNT, true},
                               NULL, error));
    BSV_TRY(backend->wait(0, NULL, error));
    BSV_TRY(backend->copy(host, memory, BYTES, error));
    for (int at = 0; at < COUNT; at++) {
        const int source = at % VIEW_ROWS * VIEW_COLUMNS + at / VIEW_ROWS;
        if (host[COUNT - 1 - at] != (float)source)
            return BSV_FAIL(error, BSV_FAILED, "element %d of a view was misplaced", at);
    }
    return BSV_SUCCESS;
}

static bsv_code write_grid_points(const bsv_gpu_backend *backend, double *memory,
                                  bsv_error *error) {
    const bsv_point_grid grid = {2, {4, 100}};
    double last[2] = {0, 0};
    const bsv_point_span span = bsv_span_of_grid(&grid, 51, 300, memory);
    BSV_TRY(backend->write_points(0, &span, NULL, error));
    BSV_TRY(backend->wait(0, NULL, error));
    BSV_TRY(backend->copy(last, &memory[598], sizeof last, error));
    return last[0] == 0.75 && last[1] == 0.5
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_FAILED, "point 350 of a grid is wrong");
}

static bsv_code exercise_views(bsv_error *error) {
    const bsv_gpu_backend *backend = NULL;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    float host[VIEW_ROWS * VIEW_COLUMNS];
    void *memory = NULL;
    BSV_TRY(backend->allocate(0, 2 * sizeof host, &memory, error));
    bsv_code code = copy_through_views(backend, memory, host, error);
    if (code == BSV_SUCCESS)
        code = write_grid_points(backend, memory, error);
    backend->free(0, memory);
    return code;
}

static bsv_code exercise_all(bsv_error *error) {
    static const int sizes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 24, 25, 32};
    for (unsigned type = 0; type < BSV_TYPE_COUNT; type++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
            BSV_TRY(exercise_eigh("fused", type, sizes[i], error));
        for (int n = 4; n <= BSV_FUSED_MAX_SIZE; n *= 2) {
            BSV_TRY(exercise_dense("fused", type, n - 1, error));
            BSV_TRY(exercise_dense("fused", type, n, error));
        }
        for (int n = 33; type == BSV_FLOAT32 && n <= BSV_FUSED_FLOAT32_EIGH_MAX_SIZE; n += 7)
            BSV_TRY(exercise_eigh("fused", type, n, error));
        BSV_TRY(exercise_fits(type, error));
        BSV_TRY(exercise_cholesky(type, error));
        BSV_TRY(exercise_dense("block", type, 11, error));
        BSV_TRY(exercise_dense("block", type, 35, error));
        BSV_TRY(exercise_dense("cusolver", type, 9, error));
        BSV_TRY(exercise_eigh("block", type, 34, error));
        BSV_TRY(exercise_large_eigh(type, error));
        BSV_TRY(exercise_eigh("syevj", type, 5, error));
        BSV_TRY(exercise_eigh("syevd", type, 9, error));
    }
    BSV_TRY(exercise_views(error));
    BSV_TRY(exercise_sweeps(error));
    BSV_TRY(exercise_cancellation(error));
    return exercise_sparse(error);
}

int main(void) {
    return run_exercises(exercise_all, "every kernel ran");
}
