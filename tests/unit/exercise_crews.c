/* Takes eig, the matrix functions, qr and pinv through each kind of crew and through their retries
 * on the GPU, for compute-sanitizer. The items are the kinds below in turn. */
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "exercise.h"
#include "ops/operations.h"

enum { DEFINITE, GRADED, NEAR_IDENTITY, NOT_FINITE, GENERAL, UNITS, LOWER, SKEW, KINDS };

static double entry_of(int64_t kind, int64_t i, int64_t j, int64_t n) {
    const double noise = bsv_random_uniform((uint64_t)i, (uint64_t)j) / (double)n;
    const double mirror = bsv_random_uniform((uint64_t)j, (uint64_t)i) / (double)n;
    const double diagonal = i == j ? 2 + (double)i / (double)n : 0;
    switch (kind) {
    case DEFINITE:
        return noise + mirror + diagonal;
    case GRADED:
        return ldexp(noise + mirror + diagonal, -15 * ((i == 0) + (j == 0)));
    case NEAR_IDENTITY:
        return (noise + mirror) / 32 + (i == j);
    case GENERAL:
        return noise + diagonal;
    case UNITS:
        return ldexp(noise + diagonal, 10 * ((i == 0) - (j == 0)));
    case LOWER:
        return i >= j ? noise + diagonal : 0;
    case SKEW:
        return 8 * (noise - mirror);
    default:
        return NAN;
    }
}

static bsv_code solve_and_judge(const bsv_problem *problem, bsv_engine *engine,
                                const bsv_batch *batch, bsv_error *error) {
    const int64_t n = problem->operands[0].rows, parts = bsv_type_is_complex(problem->type) ? 2 : 1;
    bsv_engine_tally tally = {0};
    bsv_fill(problem->type, batch->operands[0], batch->count * n * n, 0, 0);
    for (int64_t at = 0; at < batch->count * n * n; at++)
        bsv_store_real(problem->type, batch->operands[0], at * parts,
                       entry_of(at / n / n, at / n % n, at % n, n));
    BSV_TRY(bsv_engine_execute(engine, batch, &(bsv_gpu_call){.waits = true}, &tally, error));
    for (int64_t kind = 0; kind < bsv_min(batch->count, SKEW); kind++)
        if (batch->status[kind] != (kind == NOT_FINITE ? BSV_NONFINITE : BSV_OK) ||
            tally.retries > 2)
            return BSV_FAIL(error, BSV_FAILED,
                            "%s, %s, n = %" PRId64 ": item %" PRId64 " is %s, with %" PRId64
                            " retries",
                            problem->operation->name, bsv_type_names[problem->type], n, kind,
                            bsv_status_name(batch->status[kind]), tally.retries);
    return BSV_SUCCESS;
}

static bsv_code exercise(const bsv_operation *operation, bsv_type type, int64_t n,
                         bsv_error *error) {
    const int64_t count = operation->is_hermitian ? GENERAL : KINDS;
    const bsv_resources resources = {1, .gpu_memory = BSV_GIB, .max_items = count};
    bsv_problem problem = {operation, type, .options.power = -0.5};
    bsv_shape shape;
    const bsv_method *method = NULL;
    BSV_TRY(bsv_problem_define(&problem, &(bsv_shape){3, {count, n, n}}, &shape, error));
    BSV_TRY(bsv_method_choose(&problem, "auto", BSV_DEVICE_GPU, &method, error));
    return exercise_batch(&problem, method, &resources, solve_and_judge, error);
}

static bsv_code exercise_all(bsv_error *error) {
    static const bsv_operation *const operations[] = {
        &bsv_eig_operation,  &bsv_expm_operation, &bsv_logm_operation, &bsv_sqrtm_operation,
        &bsv_powm_operation, &bsv_qr_operation,   &bsv_pinv_operation, NULL};
    static const int64_t sizes[] = {4, 7, 10, 17, 34};
    for (const bsv_operation *const *operation = operations; *operation; operation++) {
        for (unsigned type = 0; type < BSV_TYPE_COUNT; type++)
            for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
                BSV_TRY(exercise(*operation, type, sizes[i], error));
    }
    return exercise(&bsv_expm_operation, BSV_COMPLEX128, 72, error); /* it outgrows shared memory */
}

int main(void) {
    return run_exercises(exercise_all, "every crew ran");
}
