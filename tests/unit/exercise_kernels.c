/* Launches every kernel in one process, so that compute-sanitizer starts only once:
 * item 1 holds a NaN, and all others must be ok with no retry. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/gpu.h"
#include "api/plan.h"
#include "base/system.h"
#include "ops/eigh.h"
#include "ops/samples.h"

enum { SKIPPED = 77, BAD_ITEM = 1 };

static bsv_code solve_and_judge(const bsv_problem *problem, bsv_plan *plan, const bsv_batch *batch,
                                bsv_error *error) {
    const int64_t n = problem->operands[0].rows, bytes = bsv_operand_bytes(problem, 0);
    bsv_sample_rows(&(bsv_samples){BSV_SAMPLE_HERMITIAN, problem->type, n, 0}, 0, batch->count * n,
                    batch->operands[0]);
    memset((char *)batch->operands[0] + BAD_ITEM * bytes, 0xFF, (size_t)bytes);
    int64_t retries = 0;
    BSV_TRY(bsv_plan_execute(plan, batch, &retries, error));
    for (int64_t i = 0; i < batch->count; i++)
        if (retries > 0 || batch->status[i] != (i == BAD_ITEM ? BSV_NONFINITE : BSV_OK))
            return BSV_FAIL(error, BSV_FAILED, "item %" PRId64 " is %s, with %" PRId64 " retries",
                            i, bsv_status_name(batch->status[i]), retries);
    return BSV_SUCCESS;
}

static bsv_code exercise(const bsv_problem *problem, const char *name, int64_t count,
                         bsv_error *error) {
    const bsv_resources resources = {.threads = 1, .gpu_memory = BSV_GIB, .max_items = count};
    const bsv_method *method = NULL;
    bsv_plan *plan = NULL;
    BSV_TRY(bsv_method_choose(problem, name, BSV_DEVICE_GPU, &method, error));
    BSV_TRY(bsv_plan_create(problem, method, &resources, &plan, error));
    bsv_arena arena = {0};
    void *memory = NULL;
    bsv_batch_carve(problem, count, &arena);
    bsv_code code = bsv_allocate(arena.used, &memory, error);
    if (code == BSV_SUCCESS) {
        const bsv_batch batch = bsv_batch_carve(problem, count, &(bsv_arena){.base = memory});
        code = solve_and_judge(problem, plan, &batch, error);
    }
    free(memory);
    bsv_plan_destroy(plan);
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
    const int64_t count = n <= 8 ? 35 : 5; /* whole warps and a part of one */
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
        bsv_problem problem;
        bsv_shape batch, stored = {3, {count, n, n}};
        BSV_TRY(
            bsv_problem_define(&problem, &bsv_eigh, type, &variants[i], &stored, &batch, error));
        BSV_TRY(exercise(&problem, method, count, error));
    }
    return BSV_SUCCESS;
}

static bsv_code exercise_all(bsv_error *error) {
    static const int sizes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 24, 25, 32};
    for (unsigned type = 0; type < BSV_TYPE_COUNT; type++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
            BSV_TRY(exercise_eigh("fused", type, sizes[i], error));
        BSV_TRY(exercise_eigh("syevj", type, 5, error));
        BSV_TRY(exercise_eigh("syevd", type, 41, error));
    }
    return BSV_SUCCESS;
}

int main(void) {
    bsv_error error;
    const bsv_gpu_backend *backend = NULL;
    int gpus = 0;
    if (bsv_gpu_backend_load(&backend, &error) || backend->count(&gpus, &error)) {
        printf("skipped: %s\n", error.message);
        return SKIPPED;
    }
    const bsv_code code = exercise_all(&error);
    puts(code == BSV_SUCCESS ? "every kernel ran" : error.message);
    return code != BSV_SUCCESS;
}
