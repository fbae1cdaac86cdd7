#include "run/checkup.h"

#include <stdlib.h>
#include <unistd.h>

#include "api/engine.h"
#include "api/gpu.h"
#include "base/system.h"
#include "core/samples.h"
#include "ops/operations.h"
#include "run/launcher.h"

enum { TEST_ITEMS = 16, TEST_SIZE = 8 };

static bsv_code solve_samples(const bsv_problem *problem, bsv_engine *engine, void *memory,
                              bsv_error *error) {
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_batch batch = bsv_batch_lay_out(problem, TEST_ITEMS, &arena);
    bsv_sample_rows(&(bsv_samples){BSV_SAMPLE_HERMITIAN, problem->type, TEST_SIZE, 0}, 0,
                    (int64_t)TEST_ITEMS * TEST_SIZE, batch.operands[0]);
    bsv_engine_tally tally = {0};
    BSV_TRY(bsv_engine_execute(engine, &batch, &(bsv_gpu_call){.waits = true}, &tally, error));
    for (int i = 0; i < TEST_ITEMS; i++)
        if (tally.retries > 0 || batch.status[i] != BSV_OK)
            return BSV_FAIL(error, BSV_FAILED, "its results fail their check");
    return BSV_SUCCESS;
}

static bsv_code self_test(bsv_device device, int gpu, const char *name, bsv_error *error) {
    bsv_problem problem = {.operation = bsv_operation_named("eigh"), .type = BSV_COMPLEX128};
    bsv_shape batch;
    const bsv_method *method = NULL;
    BSV_TRY(bsv_problem_define(&problem, &(bsv_shape){3, {TEST_ITEMS, TEST_SIZE, TEST_SIZE}},
                               &batch, error));
    BSV_TRY(bsv_method_choose(&problem, name, device, &method, error));
    bsv_arena needed = {0};
    bsv_batch_lay_out(&problem, TEST_ITEMS, &needed);
    const bsv_resources resources = {
        .threads = 1, .gpu = gpu, .gpu_memory = BSV_GIB, .max_items = TEST_ITEMS};
    bsv_engine *engine = NULL;
    void *memory = NULL;
    bsv_code code = bsv_engine_create(&problem, method, &resources, &engine, error);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(needed.used, &memory, error);
    if (code == BSV_SUCCESS)
        code = solve_samples(&problem, engine, memory, error);
    free(memory);
    bsv_engine_destroy(engine);
    return code == BSV_SUCCESS ? code
                               : bsv_error_prefix(error, "the self-test by %s on the %s failed",
                                                  method->name, bsv_device_name(device));
}

static bsv_code check_gpus(const bsv_world *world, const bsv_gpu_backend *backend,
                           bsv_checkup *checkup, bsv_error *error) {
    int count = 0;
    BSV_TRY(backend->count(&count, error));
    count = (int)bsv_min(count, BSV_MAX_SHOWN_GPUS);
    for (; checkup->gpu_count < count; checkup->gpu_count++)
        BSV_TRY(
            backend->identify(checkup->gpu_count, &checkup->gpus[checkup->gpu_count].info, error));
    BSV_TRY(backend->load_libraries(&checkup->libraries, error));
    for (int gpu = 0; gpu < count; gpu++) {
        if (world->size > 1 && gpu != checkup->affinity.gpu)
            continue;
        if (backend->start(gpu, &checkup->gpus[gpu].info, error) ||
            self_test(BSV_DEVICE_GPU, gpu, "auto", error) ||
            self_test(BSV_DEVICE_GPU, gpu, "syevd", error))
            return bsv_error_prefix(error, "GPU %d", gpu);
        checkup->gpus[gpu].is_tested = true;
    }
    return BSV_SUCCESS;
}

/* Whether the lack of a GPU is a fault. It is no fault on a host with no driver, or on a node to
 * which Slurm has granted no GPU. */
static bool should_have_gpu(const bsv_affinity *affinity) {
    if (bsv_in_slurm_job())
        return affinity->granted_gpus > 0;
    return !bsv_gpu_module_exists() && access("/dev/nvidiactl", F_OK) == 0;
}

void bsv_checkup_make(const bsv_world *world, bsv_checkup *checkup) {
    *checkup = (bsv_checkup){0};
    bsv_error error = {0}, ignored;
    bsv_code code = bsv_affinity_take(world, &checkup->affinity, &error);
    if (code == BSV_SUCCESS)
        code = self_test(BSV_DEVICE_CPU, 0, "auto", &error);
    checkup->cpu_is_tested = code == BSV_SUCCESS;
    if (code == BSV_SUCCESS)
        code = bsv_affinity_bind_gpu(world, &(bsv_gpu_list){0}, &checkup->affinity, &error);
    /* The GPUs are examined only now, because the binding must come before CUDA starts. */
    const bsv_gpu_backend *backend = NULL;
    if (bsv_gpu_backend_load(&backend, &ignored) == BSV_SUCCESS) {
        backend->library_versions(&checkup->versions, &ignored);
        if (checkup->affinity.visible_gpus > 0)
            code = check_gpus(world, backend, checkup, &error);
        bsv_text version = {""};
        checkup->has_cudss = backend->load_cudss(&version, &ignored) == BSV_SUCCESS;
        bsv_append(checkup->cudss, sizeof checkup->cudss, "%s",
                   checkup->has_cudss ? version.text : ignored.message);
    }
    checkup->is_healthy =
        code == BSV_SUCCESS || (checkup->cpu_is_tested && checkup->affinity.visible_gpus == 0 &&
                                !should_have_gpu(&checkup->affinity));
    if (code != BSV_SUCCESS)
        bsv_append(checkup->finding, sizeof checkup->finding, "%s", error.message);
}
