#include "api/preparation.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "api/gpu.h"
#include "base/system.h"
#include "cpu/builder.h"

/* A batch in host memory goes through a GPU in parts of at most about this size. */
#define STAGED_BYTES (256 * BSV_MIB)

/* Returns whether this process has started CUDA. It finds out without starting CUDA, which is slow
 * and makes CUDA unusable in children that are forked later. */
static bool cuda_is_started(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return false;
    int (*count_gpus)(int *) = NULL, gpus = 0;
    *(void **)&count_gpus = dlsym(driver, "cuDeviceGetCount");
    const bool answers = count_gpus && count_gpus(&gpus) == 0;
    return dlclose(driver) == 0 && answers;
}

bsv_code bsv_find_backend(bool on_gpu, const bsv_gpu_backend **backend, bsv_error *error) {
    int gpus = 0;
    if ((on_gpu || cuda_is_started()) && !bsv_gpu_backend_load(backend, error) &&
        !(*backend)->count(&gpus, error))
        return BSV_SUCCESS;
    *backend = NULL;
    return on_gpu ? bsv_error_prefix(
                        error, "the arrays are not said to be BSV_HOST, and a GPU cannot be used")
                  : BSV_SUCCESS;
}

/* Starts the GPU of `resources`, and sets how much of its memory and shared memory a solver may
 * use. */
static bsv_code start_gpu(bsv_resources *resources, bsv_error *error) {
    const bsv_gpu_backend *backend = NULL;
    bsv_gpu_info info;
    int count = 0;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    BSV_TRY(backend->count(&count, error));
    if (resources->gpu >= count)
        return BSV_FAIL(error, BSV_INVALID,
                        "gpu=%d is not among the %d that are visible, numbered from 0",
                        resources->gpu, count);
    BSV_TRY(backend->identify(resources->gpu, &info, error));
    BSV_TRY(backend->start(resources->gpu, &info, error));
    resources->shared_memory = info.shared_memory;
    resources->gpu_memory = info.free_memory / 10 * 9;
    return BSV_SUCCESS;
}

/* Whether dense arrays in GPU memory go through the host if they are too large for every GPU
 * method.
 */
static bool takes_cpu_above_limit(const bsv_plan *plan) {
    return plan->resources.is_resident && plan->resources.chooses_by_size &&
           plan->request.device == BSV_DEVICE_AUTO && !plan->problem.pattern &&
           !plan->problem.stages.sums;
}

/* Sets the plan's method. With the device `auto`, it falls back to the CPU if no GPU can be used or
 * no GPU method suits the problem. */
static bsv_code choose_method(bsv_plan *plan, bsv_error *error) {
    const bsv_solver_request *request = &plan->request;
    const char *name = bsv_requested_method(request);
    plan->resources.chooses_by_size = strcmp(name, "auto") == 0;
    const bsv_device device = plan->resources.is_resident ? BSV_DEVICE_GPU : request->device;
    if (plan->resources.is_resident && request->device == BSV_DEVICE_CPU)
        return BSV_FAIL(error, BSV_INVALID,
                        "the arrays are in GPU memory, and the options ask for the cpu");
    if (device != BSV_DEVICE_CPU) {
        bsv_code code =
            bsv_method_choose(&plan->problem, name, BSV_DEVICE_GPU, &plan->method, error);
        if (code != BSV_SUCCESS && takes_cpu_above_limit(plan))
            return start_gpu(&plan->resources, error)
                       ? error->code
                       : bsv_method_choose(&plan->problem, name, BSV_DEVICE_CPU, &plan->method,
                                           error);
        if (code == BSV_SUCCESS)
            code = start_gpu(&plan->resources, error);
        if (code == BSV_SUCCESS) /* choose again, now that the GPU's shared memory is known */
            code = bsv_method_choose_within(&plan->problem, name, BSV_DEVICE_GPU,
                                            plan->resources.shared_memory, &plan->method, error);
        if (device == BSV_DEVICE_GPU ||
            (code == BSV_SUCCESS && bsv_method_suits(plan->method, &plan->problem)))
            return code;
    }
    return bsv_method_choose(&plan->problem, name, BSV_DEVICE_CPU, &plan->method, error);
}

typedef struct {
    const bsv_plan *plan;
    const bsv_first_piece *piece;
} sampler;

/* A bsv_sample_reader for a batch in host or GPU memory. */
static bsv_code read_sample(void *context, int64_t index, double complex *values,
                            bsv_error *error) {
    const sampler *from = context;
    const bsv_problem *problem = &from->plan->problem;
    const bsv_first_piece *piece = from->piece;
    if (!piece->batch)
        return BSV_FAIL(error, BSV_INVALID,
                        "this sparse plan has no pivots yet; call bsv_plan_run once first");
    const bsv_batch item = bsv_batch_slice(problem, piece->batch, index, 1);
    const bsv_gpu_backend *backend = NULL;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    const bsv_site site = {piece->gpu >= 0 ? backend : NULL, piece->gpu, .stream = piece->stream};
    bsv_batch copy = {.count = 1};
    bsv_arena needed = {0};
    void *memory = NULL;
    bsv_inputs_lay_out(problem, 1, &copy, &needed);
    BSV_TRY(bsv_allocate(needed.used, &memory, error));
    bsv_inputs_lay_out(problem, 1, &copy, &(bsv_arena){.base = memory});
    bsv_code code = BSV_SUCCESS;
    for (BSV_EACH_INPUT(i, problem))
        if (code == BSV_SUCCESS)
            code = bsv_site_copy(&site, copy.operands[i], item.operands[i],
                                 bsv_operand_bytes(problem, i), error);
    if (code == BSV_SUCCESS)
        code = bsv_build_one_matrix(problem, &copy, 0, values, error);
    free(memory);
    return code;
}

/* Refuses a sparse item whose factors cannot fit, and gives the plan only as many threads as have
 * room for theirs. */
static bsv_code fit_threads(bsv_plan *plan, bsv_error *error) {
    const int64_t needed = bsv_engine_thread_bytes(&plan->problem, plan->method);
    const int64_t room = bsv_min(bsv_host_memory(), bsv_address_space_limit());
    if (needed > room)
        return BSV_FAIL(error, BSV_NO_MEMORY,
                        "one item and its sparse factors need %s of host memory, and there is %s",
                        bsv_bytes_text(needed).text, bsv_bytes_text(room).text);
    plan->most_threads = bsv_clamp(room / 2 / needed, 1, plan->request.threads);
    plan->resources.threads = (int)bsv_min(plan->resources.threads, plan->most_threads);
    return BSV_SUCCESS;
}

static bsv_code build_engine(bsv_plan *plan, const bsv_first_piece *piece, bsv_error *error) {
    BSV_TRY(choose_method(plan, error));
    plan->most_threads = plan->request.threads;
    if (plan->problem.pattern) {
        BSV_TRY(fit_threads(plan, error));
        const int64_t items =
            bsv_as_solved(&plan->problem).operands[0].is_shared ? 1 : piece->count;
        const bsv_analysis_input input = {items, read_sample, &(sampler){plan, piece},
                                          bsv_host_memory() / 2};
        BSV_TRY(
            bsv_method_complete_analysis(plan->method, &plan->sparse[0]->analysis, &input, error));
    }
    BSV_TRY(
        bsv_engine_create(&plan->problem, plan->method, &plan->resources, &plan->engine, error));
    bsv_engine_watch(plan->engine, &plan->is_interrupted);
    return BSV_SUCCESS;
}

static int64_t staged_items(const bsv_problem *problem, int64_t count) {
    const bsv_problem solved = bsv_as_solved(problem);
    return bsv_clamp(STAGED_BYTES / bsv_max(bsv_item_bytes(&solved), bsv_item_bytes(problem)), 1,
                     count);
}

bsv_code bsv_plan_prepare_engine(bsv_plan *plan, const bsv_first_piece *piece, bsv_error *error) {
    const bool is_resident = piece->gpu >= 0;
    const int64_t items = is_resident || plan->problem.stages.sums
                              ? piece->count
                              : staged_items(&plan->problem, piece->count);
    bsv_resources *resources = &plan->resources;
    const int gpu = is_resident ? piece->gpu : (int)plan->request.gpu;
    if (plan->engine && resources->is_resident == is_resident && resources->gpu == gpu &&
        resources->max_items >= items &&
        resources->threads >= bsv_min(plan->most_threads, piece->count)) {
        if (plan->problem.operands[0].is_shared || plan->problem.operands[1].is_shared)
            bsv_engine_forget_factors(plan->engine);
        return BSV_SUCCESS;
    }
    bsv_plan_drop_engine(plan);
    *resources = (bsv_resources){(int)bsv_min(plan->request.threads, piece->count), gpu,
                                 .max_items = items, .is_resident = is_resident};
    return build_engine(plan, piece, error);
}
