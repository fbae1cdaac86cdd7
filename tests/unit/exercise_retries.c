/* Takes the retries on the GPU through each of their paths, for compute-sanitizer. Those of the
 * operations in exercise_crews.c are there. The items are the kinds below in turn, and none may be
 * left to the CPU. */
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "exercise.h"
#include "ops/operations.h"

enum { ZERO, GRADED, GRADED_INDEFINITE, NEARLY_SINGULAR, UNEVEN_SINGULAR, KINDS };

/* Returns entry (i, j) of a symmetric matrix of that kind. */
static double entry_of(int kind, int64_t i, int64_t j, double epsilon) {
    const double noise = bsv_random_uniform((uint64_t)bsv_max(i, j), (uint64_t)bsv_min(i, j)) / 16;
    const double units = ldexp(1, -(int)((i == 0) + (j == 0)) * (epsilon < 1e-10 ? 16 : 8));
    switch (kind) {
    case GRADED:
        return (noise + (i == j)) * units;
    case GRADED_INDEFINITE:
        return (noise + (i == j) * (i % 2 ? -1 : 1)) * units;
    case NEARLY_SINGULAR: /* its rcond is 3 times the eps of single precision */
        return i == j ? 1 : (i + j == 1) * (1 - 6 * 0x1p-23);
    case UNEVEN_SINGULAR:
        return (double)((i + 1) * (j + 1)) * units;
    default:
        return 0;
    }
}

static void fill(const bsv_problem *problem, const bsv_batch *batch) {
    const bsv_type type = problem->type;
    const int64_t n = problem->operands[0].rows, parts = bsv_type_is_complex(type) ? 2 : 1;
    for (int i = 0; i < problem->operand_count; i++)
        bsv_fill(type, batch->operands[i], KINDS * problem->operands[i].elements, 1, 0);
    for (int64_t at = 0; at < KINDS * n * n; at++)
        bsv_store_real(type, batch->operands[0], at * parts,
                       entry_of((int)(at / n / n), at / n % n, at % n, bsv_type_epsilon(type)));
}

static bsv_code solve_and_judge(const bsv_problem *problem, bsv_engine *engine,
                                const bsv_batch *batch, bsv_error *error) {
    bsv_engine_tally tally = {0};
    fill(problem, batch);
    BSV_TRY(bsv_engine_execute(engine, batch, &(bsv_gpu_call){.waits = true}, &tally, error));
    /* lstsq and slogdet leave it to the CPU to rescale an uneven singular matrix. */
    const bool may_leave_one =
        problem->operation == &bsv_lstsq_operation || problem->operation == &bsv_slogdet_operation;
    if (tally.retries > may_leave_one || batch->status[NEARLY_SINGULAR] != BSV_OK)
        return BSV_FAIL(error, BSV_FAILED, "%s, %s, n = %" PRId64 ": %" PRId64 " retries, and %s",
                        problem->operation->name, bsv_type_names[problem->type],
                        problem->operands[0].rows, tally.retries,
                        bsv_status_name(batch->status[NEARLY_SINGULAR]));
    return BSV_SUCCESS;
}

static bsv_code exercise(const bsv_operation *operation, bsv_type type, int64_t n,
                         bsv_error *error) {
    const bsv_resources resources = {1, .gpu_memory = BSV_GIB, .max_items = KINDS};
    const bsv_shape stored[] = {{3, {KINDS, n, n}}, {3, {KINDS, n, 2}}};
    bsv_problem problem = {.operation = operation, .type = type};
    bsv_shape batch;
    const bsv_method *method = NULL;
    BSV_TRY(bsv_problem_define(&problem, stored, &batch, error));
    BSV_TRY(bsv_method_choose(&problem, "auto", BSV_DEVICE_GPU, &method, error));
    return exercise_batch(&problem, method, &resources, solve_and_judge, error);
}

static bsv_code exercise_all(bsv_error *error) {
    static const bsv_operation *const operations[] = {
        &bsv_eigh_operation,  &bsv_solve_operation, &bsv_cholesky_operation, &bsv_inv_operation,
        &bsv_lstsq_operation, &bsv_svd_operation,   &bsv_slogdet_operation,  NULL};
    for (const bsv_operation *const *operation = operations; *operation; operation++) {
        for (unsigned type = 0; type < BSV_TYPE_COUNT; type++)
            BSV_TRY(exercise(*operation, type, 5, error));
        BSV_TRY(exercise(*operation, BSV_COMPLEX64, 19, error)); /* several warps */
    }
    return BSV_SUCCESS;
}

int main(void) {
    return run_exercises(exercise_all, "every retry ran");
}
