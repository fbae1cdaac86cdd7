/* A stand-in for the CUDA module, so that placement and GPU faults can be tested with no GPU. It
 * shows the GPUs that CUDA_VISIBLE_DEVICES names, and solves the program's eigh on the CPU.
 *
 * STANDIN_FAULT may be:
 * - no-code: the build does not suit the GPU.
 * - no-library: cuSOLVER cannot be loaded.
 * - memory: a solver for more than 100 items runs out of memory as it solves.
 * - error: the third call fails.
 *
 * With STANDIN_GPU=T4 a block has the 64 KiB of shared memory of that GPU, and a kernel that needs
 * more cannot be launched. With STANDIN_ARRAYS_ON=N every array counts as in the memory of GPU N.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "core/point_grid.h"
#include "cpu/solver.h"

struct bsv_gpu_solver {
    bsv_cpu_solver *cpu;
    int64_t max_items, calls, shared_memory;
};

static bool has_fault(const char *name) {
    const char *fault = getenv("STANDIN_FAULT");
    return fault && strcmp(fault, name) == 0;
}

static int64_t shared_memory(void) {
    const char *model = getenv("STANDIN_GPU");
    return (model && strcmp(model, "T4") == 0 ? 64 : 227) * INT64_C(1024);
}

/* As in CUDA, choosing a GPU makes a context on it. Tests read both variables. */
__attribute__((visibility("default"))) unsigned standin_contexts;
__attribute__((visibility("default"))) void *standin_current_context;

static void set_device(int gpu) {
    static char contexts[32];
    standin_contexts |= 1U << gpu;
    standin_current_context = &contexts[gpu];
}

static const char *visible(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    return list ? list : "";
}

/* Like CUDA, it shows only the first of several MIG instances. */
static bsv_code count_gpus(int *count, bsv_error *error) {
    *count = *visible() != '\0';
    for (const char *at = visible(); *at && !strstr(visible(), "MIG-"); at++)
        *count += *at == ',';
    return *count ? BSV_SUCCESS : BSV_FAIL(error, BSV_FAILED, "no GPU is visible to this process");
}

static bsv_code identify(int gpu, bsv_gpu_info *info, bsv_error *error) {
    char host[32] = "";
    if (gethostname(host, sizeof host - 1) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "gethostname");
    const char *entry = visible();
    for (; gpu > 0 && *entry; entry++)
        gpu -= *entry == ',';
    *info = (bsv_gpu_info){.name = "stand-in",
                           .architecture = 90,
                           .total_memory = BSV_GIB,
                           .shared_memory = shared_memory()};
    bsv_append(info->uuid, sizeof info->uuid, "GPU-%s-%.*s", host,
               strstr(entry, "MIG-") ? 0 : (int)strcspn(entry, ","), entry);
    return BSV_SUCCESS;
}

static bsv_code start(int gpu, bsv_gpu_info *info, bsv_error *error) {
    set_device(gpu);
    info->free_memory = info->total_memory;
    return has_fault("no-code")
               ? BSV_FAIL(error, BSV_FAILED, "this build has no code for the stand-in")
               : BSV_SUCCESS;
}

static bsv_code library_versions(bsv_text *versions, bsv_error *error) {
    (void)error;
    *versions = (bsv_text){"stand-in runtime"};
    return BSV_SUCCESS;
}

static bsv_code load_libraries(bsv_text *versions, bsv_error *error) {
    *versions = (bsv_text){""};
    return has_fault("no-library")
               ? BSV_FAIL(error, BSV_FAILED, "cannot load the stand-in's cuSOLVER")
               : BSV_SUCCESS;
}

static bsv_code load_cudss(bsv_text *version, bsv_error *error) {
    *version = (bsv_text){""};
    return BSV_FAIL(error, BSV_FAILED, "the stand-in has no cuDSS");
}

static bsv_code allocate_pinned(int gpu, int64_t bytes, void **memory, bsv_error *error) {
    (void)gpu;
    return bsv_allocate(bytes, memory, error);
}

static bsv_code create(const bsv_problem *problem, const bsv_method *method,
                       const bsv_resources *resources, bsv_gpu_solver **solver, bsv_error *error) {
    *solver = calloc(1, sizeof **solver);
    if (!*solver)
        return BSV_OUT_OF_MEMORY(error);
    (*solver)->max_items = resources->max_items;
    if (strcmp(method->name, "block") == 0) /* what eigh's divide and conquer takes */
        (*solver)->shared_memory = 5120 + bsv_ceil_div(problem->operands[0].rows, 32) * 32 *
                                              (bsv_type_is_double(problem->type) ? 252 : 140);
    while (strcmp(method->name, "lapack") != 0)
        method++;
    return bsv_cpu_solver_create(problem, method->cpu, 1, &(*solver)->cpu, error);
}

static bsv_code solve(bsv_gpu_solver *solver, const bsv_batch *batch, const bsv_gpu_call *call,
                      bsv_status_summary *summary, bsv_error *error) {
    (void)call;
    *summary = (bsv_status_summary){true, true};
    if (solver->shared_memory > shared_memory())
        return BSV_FAIL(error, BSV_FAILED, "too many resources requested for launch");
    if (has_fault("memory") && solver->max_items > 100)
        return BSV_FAIL(error, BSV_NO_MEMORY, "the stand-in is out of memory");
    if (has_fault("error") && ++solver->calls == 3)
        return BSV_FAIL(error, BSV_FAILED, "the stand-in fell off the bus");
    return bsv_cpu_solve(solver->cpu, batch, error);
}

/* As if they were too many. */
static bsv_code fetch_retries(bsv_gpu_solver *solver, const bsv_batch *batch, bsv_batch *host,
                              bsv_error *error) {
    (void)solver, (void)batch, (void)error;
    *host = (bsv_batch){0};
    return BSV_SUCCESS;
}

static bsv_code locate(const void *memory, bsv_memory_place *place, bsv_error *error) {
    (void)memory, (void)error;
    const char *gpu = getenv("STANDIN_ARRAYS_ON");
    *place = (bsv_memory_place){gpu ? (int)strtol(gpu, NULL, 10) : -1, .host_reaches = !gpu};
    return BSV_SUCCESS;
}

static bsv_code wait_for_stream(int gpu, void *stream, bsv_error *error) {
    (void)stream, (void)error;
    set_device(gpu);
    return BSV_SUCCESS;
}

static bsv_code copy(void *to, const void *from, int64_t bytes, bsv_error *error) {
    (void)error;
    memcpy(to, from, (size_t)bytes);
    return BSV_SUCCESS;
}

static void free_on_gpu(int gpu, void *memory) {
    (void)gpu;
    free(memory);
}

static bsv_code copy_view(int gpu, const bsv_view_copy_job *job, void *stream, bsv_error *error) {
    (void)gpu, (void)stream, (void)error;
    bsv_view_copy(job);
    return BSV_SUCCESS;
}

static bsv_code write_points(int gpu, const bsv_point_span *span, void *stream, bsv_error *error) {
    (void)gpu, (void)stream, (void)error;
    bsv_write_points(span);
    return BSV_SUCCESS;
}

static bsv_code save_context(void **context, bsv_error *error) {
    (void)error;
    *context = standin_current_context;
    return BSV_SUCCESS;
}

static bsv_code restore_context(void *context, bsv_error *error) {
    (void)error;
    standin_current_context = context;
    return BSV_SUCCESS;
}

static void prefer_folders(const char *folders) {
    (void)folders;
}

static void destroy(bsv_gpu_solver *solver) {
    if (solver)
        bsv_cpu_solver_destroy(solver->cpu);
    free(solver);
}

__attribute__((visibility("default"))) const bsv_gpu_backend bsv_gpu_module = {
    .version = BSV_VERSION,
    .count = count_gpus,
    .identify = identify,
    .start = start,
    .library_versions = library_versions,
    .prefer_folders = prefer_folders,
    .load_libraries = load_libraries,
    .load_cudss = load_cudss,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free,
    .locate = locate,
    .wait = wait_for_stream,
    .copy = copy,
    .allocate = allocate_pinned,
    .free = free_on_gpu,
    .copy_view = copy_view,
    .write_points = write_points,
    .save_context = save_context,
    .restore_context = restore_context,
    .create = create,
    .solve = solve,
    .fetch_retries = fetch_retries,
    .destroy = destroy,
};
