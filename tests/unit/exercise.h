/* What the programs that run kernels for compute-sanitizer share. */
#pragma once

#include <stdio.h>

#include "api/engine.h"
#include "api/gpu.h"

/* Fills a batch, solves it with the engine, and fails if the outcome is not the expected one. */
typedef bsv_code batch_judge(const bsv_problem *problem, bsv_engine *engine, const bsv_batch *batch,
                             bsv_error *error);

/* Gives `judge` an engine for the method, and a batch of resources->max_items items. */
static inline bsv_code exercise_batch(const bsv_problem *problem, const bsv_method *method,
                                      const bsv_resources *resources, batch_judge *judge,
                                      bsv_error *error) {
    const int64_t count = resources->max_items;
    bsv_engine *engine = NULL;
    BSV_TRY(bsv_engine_create(problem, method, resources, &engine, error));
    bsv_arena arena = {0};
    void *memory = NULL;
    bsv_batch_lay_out(problem, count, &arena);
    bsv_code code = bsv_engine_allocate(engine, arena.used, &memory, error);
    if (code == BSV_SUCCESS) {
        const bsv_batch batch = bsv_batch_lay_out(problem, count, &(bsv_arena){.base = memory});
        code = judge(problem, engine, &batch, error);
    }
    bsv_engine_free(engine, memory);
    bsv_engine_destroy(engine);
    return code;
}

/* Returns the exit code, which tells ctest to skip the program if there is no GPU. */
static inline int run_exercises(bsv_code (*exercise_all)(bsv_error *), const char *success) {
    enum { SKIPPED = 77 };
    bsv_error error;
    const bsv_gpu_backend *backend = NULL;
    int gpus = 0;
    if (bsv_gpu_backend_load(&backend, &error) || backend->count(&gpus, &error)) {
        printf("skipped: %s\n", error.message);
        return SKIPPED;
    }
    const bsv_code code = exercise_all(&error);
    puts(code == BSV_SUCCESS ? success : error.message);
    return code != BSV_SUCCESS;
}
