/* The main function of the programs that run kernels for compute-sanitizer. */
#pragma once

#include <stdio.h>

#include "api/gpu.h"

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
