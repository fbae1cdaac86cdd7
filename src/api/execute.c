/* Executing a plan: checks the arrays, and builds an engine for where they lie. */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>

#include "api/gpu.h"
#include "api/plan.h"
#include "base/system.h"
#include "ops/sweep_weights.h"
#include "sparse/pivots.h"

enum { MOST_ARRAYS = BSV_MAX_OPERANDS + BSV_MAX_RESULTS + 2 };
/* Of one part of a batch that goes through a GPU from the host. */
#define STAGED_BYTES (256 * BSV_MIB)

typedef struct {
    const char *name, *start;
    int64_t bytes, alignment;
} array;

static int list_arrays(const bsv_problem *problem, const bsv_batch *batch, array *arrays) {
    int count = 0;
    for (int i = 0; i < problem->operand_count; i++)
        arrays[count++] =
            (array){i ? "b" : "a", batch->operands[i], bsv_operand_span(problem, i, batch->count),
                    bsv_type_size(problem->type)};
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_result *result = &problem->results[i];
        arrays[count++] = (array){
            result->name, batch->results[i], bsv_mul(batch->count, bsv_result_bytes(problem, i)),
            result->is_integer ? (int64_t)sizeof(int32_t) : bsv_type_size(result->type)};
    }
    arrays[count++] = (array){"status", (const char *)batch->status, batch->count, 1};
    if (!problem->options.no_check)
        arrays[count++] = (array){"residual", (const char *)batch->residual,
                                  bsv_mul(batch->count, sizeof(float)), sizeof(float)};
    return count;
}

static bsv_code check_arrays(const array *arrays, int count, int inputs, bsv_error *error) {
    for (int i = 0; i < count; i++) {
        if (arrays[i].bytes == BSV_TOO_LARGE)
            return BSV_FAIL(error, BSV_INVALID, "the count is too large for 64-bit sizes");
        if (!arrays[i].start && arrays[i].bytes > 0)
            return BSV_FAIL(error, BSV_INVALID, "the array %s is NULL", arrays[i].name);
        for (int k = 0; i >= inputs && k < i; k++)
            if ((uintptr_t)arrays[i].start - (uintptr_t)arrays[k].start <
                    (uintptr_t)arrays[k].bytes ||
                (uintptr_t)arrays[k].start - (uintptr_t)arrays[i].start <
                    (uintptr_t)arrays[i].bytes)
                return BSV_FAIL(error, BSV_INVALID, "the arrays %s and %s overlap", arrays[k].name,
                                arrays[i].name);
    }
    return BSV_SUCCESS;
}

/* It asks in a way that does not start CUDA, which is slow and spoils it for forked children. */
static bool cuda_is_started(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return false;
    int (*count_gpus)(int *) = NULL, gpus = 0;
    *(void **)&count_gpus = dlsym(driver, "cuDeviceGetCount");
    const bool answers = count_gpus && count_gpus(&gpus) == 0;
    return dlclose(driver) == 0 && answers;
}

/* `*backend` stays NULL for host arrays in a process that cannot have any in GPU memory. */
static bsv_code find_backend(bool on_gpu, const bsv_gpu_backend **backend, bsv_error *error) {
    int gpus = 0;
    if ((on_gpu || cuda_is_started()) && !bsv_gpu_backend_load(backend, error) &&
        !(*backend)->count(&gpus, error))
        return BSV_SUCCESS;
    *backend = NULL;
    return on_gpu ? bsv_error_prefix(error, "`where` is not BSV_HOST, and a GPU cannot be used")
                  : BSV_SUCCESS;
}

/* `*gpu` is -1, and becomes the one that holds the arrays unless the host does. */
static bsv_code locate(const bsv_gpu_backend *backend, const array *arrays, int count, bool on_gpu,
                       int *gpu, bsv_error *error) {
    for (const array *each = arrays; each < arrays + count; each++) {
        bsv_memory_place place = {0};
        if (each->bytes == 0)
            continue;
        BSV_TRY(backend->locate(each->start, &place, error));
        if (!on_gpu && !place.host_reaches)
            return BSV_FAIL(error, BSV_INVALID,
                            "the array %s is in GPU memory; give a stream for `where`", each->name);
        if (on_gpu && (place.gpu < 0 || (*gpu >= 0 && place.gpu != *gpu)))
            return BSV_FAIL(
                error, BSV_INVALID,
                "the array %s is not in the memory of the one GPU; for host arrays give BSV_HOST",
                each->name);
        if (on_gpu && (uintptr_t)each->start % (uintptr_t)each->alignment != 0)
            return BSV_FAIL(error, BSV_INVALID, "the array %s is not aligned to %" PRId64 " bytes",
                            each->name, each->alignment);
        *gpu = on_gpu ? place.gpu : -1;
    }
    return BSV_SUCCESS;
}

static bsv_code start_gpu(bsv_resources *resources, int64_t *shared_memory, bsv_error *error) {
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
    *shared_memory = info.shared_memory;
    resources->gpu_memory = info.free_memory / 10 * 9;
    return BSV_SUCCESS;
}

static bsv_code choose_method(bsv_plan *plan, bsv_error *error) {
    const bsv_request *request = &plan->request;
    const char *name = request->method.text;
    const bsv_device device = plan->resources.is_resident ? BSV_DEVICE_GPU : request->device;
    if (plan->resources.is_resident && request->device == BSV_DEVICE_CPU)
        return BSV_FAIL(error, BSV_INVALID,
                        "the arrays are in GPU memory, and the options ask for the cpu");
    if (device != BSV_DEVICE_CPU) {
        bsv_code code =
            bsv_method_choose(&plan->problem, name, BSV_DEVICE_GPU, &plan->method, error);
        int64_t shared_memory = 0;
        if (code == BSV_SUCCESS)
            code = start_gpu(&plan->resources, &shared_memory, error);
        if (code == BSV_SUCCESS) /* again, now that the GPU is known */
            code = bsv_method_choose_within(&plan->problem, name, BSV_DEVICE_GPU, shared_memory,
                                            &plan->method, error);
        if (device == BSV_DEVICE_GPU ||
            (code == BSV_SUCCESS && bsv_method_suits(plan->method, &plan->problem)))
            return code;
    }
    return bsv_method_choose(&plan->problem, name, BSV_DEVICE_CPU, &plan->method, error);
}

typedef struct {
    const bsv_plan *plan;
    const bsv_batch *batch;
} sampler;

static bsv_code read_sample(void *context, int64_t index, double complex *values,
                            bsv_error *error) {
    const sampler *from = context;
    const bsv_problem *problem = &from->plan->problem;
    const int64_t bytes = bsv_operand_bytes(problem, 0);
    const bsv_batch item = bsv_batch_slice(problem, from->batch, index, 1);
    const bsv_gpu_backend *backend = NULL;
    void *stored = NULL;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    BSV_TRY(bsv_allocate(bytes, &stored, error));
    const bsv_code code = backend->copy(stored, item.operands[0], bytes, error);
    if (code == BSV_SUCCESS)
        bsv_widen_item(problem, 0, stored, values);
    free(stored);
    return code;
}

static bsv_code build_engine(bsv_plan *plan, const bsv_batch *batch, bsv_error *error) {
    BSV_TRY(choose_method(plan, error));
    if (plan->problem.pattern) {
        const int64_t items = plan->problem.operands[0].is_shared ? 1 : batch->count;
        BSV_TRY(bsv_method_complete_analysis(plan->method, &plan->analysis, items, read_sample,
                                             &(sampler){plan, batch}, bsv_host_memory() / 2,
                                             error));
    }
    return bsv_engine_create(&plan->problem, plan->method, &plan->resources, &plan->engine, error);
}

/* `gpu` holds the arrays, or is -1. */
static bsv_code prepare(bsv_plan *plan, const bsv_batch *batch, int gpu, bsv_error *error) {
    const bsv_problem built = bsv_without_sweeps(&plan->problem);
    const bool is_resident = gpu >= 0;
    const int64_t items = is_resident
                              ? batch->count
                              : bsv_clamp(STAGED_BYTES / bsv_item_bytes(&built), 1, batch->count);
    bsv_resources *resources = &plan->resources;
    gpu = is_resident ? gpu : plan->request.gpu;
    if (plan->engine && resources->is_resident == is_resident && resources->gpu == gpu &&
        resources->max_items >= items &&
        resources->threads >= bsv_min(plan->request.threads, batch->count)) {
        if (plan->problem.operands[0].is_shared || plan->problem.operands[1].is_shared)
            bsv_engine_forget_factors(plan->engine);
        return BSV_SUCCESS;
    }
    bsv_engine_destroy(plan->engine);
    plan->engine = NULL;
    *resources = (bsv_resources){(int)bsv_min(plan->request.threads, batch->count), gpu,
                                 .max_items = items, .is_resident = is_resident};
    return build_engine(plan, batch, error);
}

static bsv_code run(bsv_plan *plan, const bsv_gpu_backend *backend, void *where,
                    const bsv_batch *batch, const array *arrays, int count, bsv_error *error) {
    int gpu = -1;
    if (backend) {
        BSV_TRY(locate(backend, arrays, count, where != BSV_HOST, &gpu, error));
        if (gpu >= 0)
            BSV_TRY(backend->wait(gpu, where, error));
    }
    BSV_TRY(prepare(plan, batch, gpu, error));
    bsv_engine_watch(plan->engine, &plan->is_interrupted);
    const bsv_code code = bsv_engine_execute(plan->engine, batch, &plan->retries, error);
    if (code != BSV_SUCCESS) { /* so that the next call starts afresh */
        bsv_engine_destroy(plan->engine);
        plan->engine = NULL;
    }
    return code;
}

/* `batch` lacks its results. */
static bsv_code execute(bsv_plan *plan, void *where, bsv_batch batch, void *const *results,
                        bsv_error *error) {
    if (!plan || !results || batch.count < 0)
        return BSV_FAIL(error, BSV_INVALID, "%s",
                        batch.count < 0 ? "the count is negative"
                                        : "the plan or the list of results is NULL");
    const bsv_problem *problem = &plan->problem;
    if (batch.operands[1] && problem->operand_count < 2)
        return BSV_FAIL(error, BSV_INVALID, "b is given, and the plan was made with no sides");
    if (plan->is_interrupted)
        return BSV_FAIL(error, BSV_FAILED, "the call was interrupted");
    if (batch.count == 0)
        return BSV_SUCCESS;
    if (problem->options.no_check)
        batch.residual = NULL;
    for (int i = 0; i < problem->result_count; i++)
        batch.results[i] = results[bsv_listed_place(problem, i)];
    array arrays[MOST_ARRAYS];
    const int listed = list_arrays(problem, &batch, arrays);
    BSV_TRY(check_arrays(arrays, listed, problem->operand_count, error));
    if (plan->is_fixed)
        return bsv_engine_execute(plan->engine, &batch, &plan->retries, error);
    const bsv_gpu_backend *backend = NULL;
    BSV_TRY(find_backend(where != BSV_HOST, &backend, error));
    if (!backend)
        return run(plan, NULL, where, &batch, arrays, listed, error);
    void *callers_context = NULL;
    BSV_TRY(backend->save_context(&callers_context, error));
    const bsv_code code = run(plan, backend, where, &batch, arrays, listed, error);
    bsv_error later;
    const bsv_code restored = backend->restore_context(callers_context, code ? &later : error);
    return code ? code : restored;
}

bsv_code bsv_plan_execute(bsv_plan *plan, void *where, int64_t count, const void *a, const void *b,
                          void *const *results, uint8_t *status, float *residual,
                          bsv_error *error) {
    bsv_batch batch = {count, .operands = {(void *)a, (void *)b}};
    batch.status = status;
    batch.residual = residual;
    bsv_error own;
    return bsv_report(execute(plan, where, batch, results, &own), &own, error);
}
