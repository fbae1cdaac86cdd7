/* Launches the kernels of sweeps and of every step of the stages, for compute-sanitizer. Each job
 * must give on the GPU what it gives on the CPU. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "batchsolve.h"
#include "core/problem.h"
#include "exercise.h"

enum { TERMS = 9, N = 3, MOST_NUMBERS = 8192 };

/* Where A comes from. */
typedef enum { LATTICE, COEFFICIENTS, SPARSE, STORED, MASKED } source;

typedef struct {
    const char *operation, *options, *result;
    source source;
} job;

static const job jobs[] = {
    {"eigh", "grid=97x91 project=basis histogram=-9:9:40", "projections_histogram", LATTICE},
    {"eigh", "grid=3x21 derivatives scale=2 histogram=-9:9:7 broadening=1", "gradient_histogram",
     LATTICE},
    {"eigh", "grid=5x3 derivatives values-only", "curvature", LATTICE},
    {"inv", "grid=5x7 scale=0.5 shift=1j diagonal mean-over=0", "inverse_diagonal_mean", LATTICE},
    {"solve", "gram=rows shift=1 assume=spd quadratic", "quadratic", COEFFICIENTS},
    {"solve", "shift=9 rows=2,0", "x", SPARSE},
    {"eigh", "grid=40x9 histogram=-9:900:7000 subset=0:1", "histogram", LATTICE},
    {"inv", "grid=40x9 scale=-1 shift=1j mean-over=all", "inverse_mean", LATTICE},
    {"solve", "mean-over=all", "x_mean", MASKED},
    {"lstsq", "rss sum-over=all", "rss_sum", STORED},
};

/* The term 8 − t of the model is the adjoint of the term t. */
static double basis[TERMS][N][N][2], lattice[TERMS][2];

static void make_model(void) {
    for (int t = 0; t < TERMS; t++) {
        lattice[t][0] = floor(t / 3.0) - 1;
        lattice[t][1] = t % 3 - 1;
        for (int at = 0; at < 2 * N * N; at++) {
            const double number = bsv_random_uniform((uint64_t)t, (uint64_t)at);
            const int i = at / 2 / N, j = at / 2 % N, part = at % 2;
            basis[t][i][j][part] += number;
            basis[TERMS - 1 - t][j][i][part] += part ? -number : number;
        }
    }
}

static bsv_code bind_masked(bsv_plan *plan, bsv_error *error) {
    static const uint8_t mask[TERMS] = {1, 0, 1, 1, 0, 1};
    static const float weights[TERMS] = {1, 2, 3, 4, 5, 6};
    BSV_TRY(bsv_plan_bind(plan, "mask", mask, BSV_UINT8, 1, (int64_t[]){TERMS}, NULL, error));
    BSV_TRY(
        bsv_plan_bind(plan, "weights", weights, BSV_FLOAT32, 1, (int64_t[]){TERMS}, NULL, error));
    return bsv_plan_bind(plan, "A", basis, BSV_COMPLEX128, 3, (int64_t[]){TERMS, N, N}, NULL,
                         error);
}

/* Binds masked fits with sizes and row weights. */
static bsv_code bind_fits(bsv_plan *plan, bsv_error *error) {
    static const int32_t sizes[TERMS][2] = {{3, 2}, {0}, {2, 1}, {3, 2}, {0}, {3, 1}};
    static const float weights[N] = {1, 2, 3};
    BSV_TRY(bsv_plan_bind(plan, "sizes", sizes, BSV_INT32, 2, (int64_t[]){TERMS, 2}, NULL, error));
    BSV_TRY(
        bsv_plan_bind(plan, "row-weights", weights, BSV_FLOAT32, 1, (int64_t[]){N}, NULL, error));
    return bind_masked(plan, error);
}

static bsv_code bind_inputs(bsv_plan *plan, const job *task, bsv_error *error) {
    if (task->source != LATTICE)
        BSV_TRY(bsv_plan_bind(plan, "b", basis, BSV_COMPLEX128, 1, (int64_t[]){N}, NULL, error));
    if (task->source == STORED)
        return bind_fits(plan, error);
    if (task->source == MASKED)
        return bind_masked(plan, error);
    if (task->source == SPARSE) {
        BSV_TRY(bsv_plan_bind_pattern(plan, N, N, (int32_t[]){0, 2, 3, 4}, (int32_t[]){0, 2, 1, 0},
                                      error));
        return bsv_plan_bind(plan, "A", basis, BSV_COMPLEX128, 2, (int64_t[]){TERMS, 4}, NULL,
                             error);
    }
    BSV_TRY(bsv_plan_bind(plan, "basis", basis, BSV_COMPLEX128, 3, (int64_t[]){TERMS, N, N}, NULL,
                          error));
    if (task->source == COEFFICIENTS)
        return bsv_plan_bind(plan, "coefficients", basis, BSV_COMPLEX128, 2, (int64_t[]){5, TERMS},
                             NULL, error);
    return bsv_plan_bind(plan, "lattice", lattice, BSV_FLOAT64, 2, (int64_t[]){TERMS, 2}, NULL,
                         error);
}

/* Writes the job's result to `numbers`. */
static bsv_code run_plan(bsv_plan *plan, const job *task, double *numbers, bsv_error *error) {
    static double others[BSV_MAX_RESULTS + 2][MOST_NUMBERS];
    const char *const *names = NULL;
    int main_count = 0;
    BSV_TRY(bind_inputs(plan, task, error));
    BSV_TRY(bsv_plan_list_results(plan, &names, &main_count, error));
    for (int i = 0; names[i]; i++) {
        int64_t shape[BSV_MAX_AXES];
        bsv_type type = BSV_FLOAT64;
        int rank = 0;
        BSV_TRY(bsv_plan_describe(plan, names[i], &type, &rank, shape, error));
        BSV_TRY(bsv_plan_bind(plan, names[i], strcmp(names[i], task->result) ? others[i] : numbers,
                              type, rank, shape, NULL, error));
    }
    return bsv_plan_run(plan, BSV_HOST, error);
}

static bsv_code compare_devices(const job *task, bsv_error *error) {
    static double numbers[2][MOST_NUMBERS];
    memset(numbers, 0, sizeof numbers);
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        bsv_text options = {""};
        bsv_append(options.text, sizeof options.text, "%s device=%s", task->options,
                   on_gpu ? "gpu" : "cpu");
        bsv_plan *plan = NULL;
        BSV_TRY(bsv_plan_create(&plan, task->operation, options.text, error));
        const bsv_code code = run_plan(plan, task, numbers[on_gpu], error);
        bsv_plan_destroy(plan);
        BSV_TRY(code);
    }
    double size = 0, difference = 0;
    for (size_t i = 0; i < sizeof numbers[0] / sizeof(double); i++) {
        size += fabs(numbers[0][i]);
        difference += fabs(numbers[0][i] - numbers[1][i]);
    }
    return difference < 1e-9 * size ? BSV_SUCCESS
                                    : BSV_FAIL(error, BSV_FAILED, "%s differs by %g in %g",
                                               task->result, difference, size);
}

static bsv_code exercise_all(bsv_error *error) {
    make_model();
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (compare_devices(&jobs[i], error))
            return bsv_error_prefix(error, "%s %s", jobs[i].operation, jobs[i].options);
    return BSV_SUCCESS;
}

int main(void) {
    return run_exercises(exercise_all, "every step ran");
}
