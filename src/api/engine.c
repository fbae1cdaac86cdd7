#include "api/engine.h"

#include <stdlib.h>

#include "api/gpu.h"
#include "api/grouper.h"
#include "base/system.h"
#include "cpu/solver.h"
#include "stages/keep.h"

/* The most items that are listed for the retry at a time. */
enum { MOST_LISTED = 1 << 16 };

/* A batch in GPU memory is copied to the host in stretches of about this size. */
#define STRETCH_BYTES (16 * BSV_MIB)

/* The most bytes of a group's items that are copied at a time, on the host and on a GPU. */
#define HOST_GROUP_BYTES (16 * BSV_MIB)
#define GPU_GROUP_BYTES (256 * BSV_MIB)

/* The most members that an engine on a GPU keeps. One on the CPU makes them anew, which is quick.
 */
enum { MOST_MEMBERS = 256 };

struct bsv_engine {
    bsv_problem problem;
    bsv_resources resources;
    const bsv_gpu_backend *gpu; /* NULL on the CPU */
    bsv_gpu_solver *gpu_solver;
    const bsv_method *gpu_method;
    int64_t gpu_items;     /* the most items that the GPU solver takes at a time */
    bsv_error gpu_failure; /* once this is set, the GPU solver is not used again */
    bsv_cpu_solver *cpu_solver, *retry_solver;
    int64_t host_bytes; /* of the threads' workspaces */
    int64_t *retried;   /* indices of items to retry */

    /* With a mask or sizes, the engine has no solvers, and hands each group to a *member*. */
    bsv_method method;
    bsv_grouper grouper;
    bsv_engine *members;  /* the first of a list, from the most recently used on */
    bsv_engine *next;     /* in that list */
    bsv_buffer workspace; /* which the members on a GPU borrow in turn */
    const atomic_bool *interruption;
};

/* A method that is the retry itself would only fail again. */
static bool has_retry(const bsv_problem *problem, const bsv_method *method) {
    return !method->cpu || method->cpu(problem) != problem->operation->retry(problem);
}

int64_t bsv_engine_thread_bytes(const bsv_problem *problem, const bsv_method *method) {
    bsv_cpu_picker *const tries[] = {method->cpu,
                                     has_retry(problem, method) ? problem->operation->retry : NULL};
    const bool keeps_factors = bsv_as_solved(problem).operands[0].is_shared;
    int64_t workspaces = 0, heap = 0;
    for (int i = 0; i < 2; i++) {
        if (!tries[i])
            continue;
        const int64_t own = bsv_cpu_heap_bytes(problem, tries[i]);
        heap = keeps_factors ? bsv_add(heap, own) : bsv_max(heap, own);
        workspaces = bsv_add(workspaces, bsv_cpu_workspace_bytes(problem, tries[i]));
    }
    return bsv_add(workspaces, heap);
}

int64_t bsv_engine_gpu_bytes(const bsv_problem *problem, const bsv_method *method, int64_t count) {
    const bsv_problem solved = bsv_as_solved(problem);
    const int64_t items =
        bsv_add(bsv_max(bsv_batch_bytes(problem, count), bsv_batch_bytes(&solved, count)),
                bsv_stage_bytes(problem, count));
    if (!method->gpu_bytes)
        return items;
    return bsv_add(items, method->gpu_bytes(&solved, solved.operands[0].is_shared ? 1 : count));
}

/* Replaces the GPU solver by one for half as many items, and goes on halving until the GPU has
 * enough memory. */
static bsv_code shrink_gpu_solver(bsv_engine *engine, bsv_error *error) {
    bsv_code code = BSV_NO_MEMORY;
    while (code == BSV_NO_MEMORY && engine->gpu_items > 1) {
        bsv_resources resources = engine->resources;
        resources.max_items = engine->gpu_items /= 2;
        engine->gpu->destroy(engine->gpu_solver);
        engine->gpu_solver = NULL;
        code = engine->gpu->create(&engine->problem, engine->gpu_method, &resources,
                                   &engine->gpu_solver, error);
    }
    return code;
}

/* Runs the first try on the GPU, with a smaller solver if memory runs out. That can happen at any
 * time, because a library may allocate as it goes, and other processes may have taken what was
 * free. */
static bsv_code solve_on_gpu(bsv_engine *engine, const bsv_batch *batch, const bsv_gpu_call *call,
                             bsv_status_summary *summary, bsv_error *error) {
    while (!engine->gpu_failure.code) {
        const bsv_code code = engine->gpu->solve(engine->gpu_solver, batch, call, summary, error);
        if (code == BSV_SUCCESS || code == BSV_INVALID)
            return code;
        if (code != BSV_NO_MEMORY || call->is_lending || shrink_gpu_solver(engine, error))
            engine->gpu_failure = *error;
    }
    *error = engine->gpu_failure;
    return error->code;
}

static bsv_code build(bsv_engine *engine, const bsv_method *method, bsv_error *error) {
    const bsv_problem *problem = &engine->problem;
    const bsv_resources *resources = &engine->resources;
    if (resources->is_resident || method->device == BSV_DEVICE_GPU)
        BSV_TRY(bsv_gpu_backend_load(&engine->gpu, error));
    if (problem->stages.groups) {
        engine->method = *method;
        engine->grouper = (bsv_grouper){
            problem, .most_bytes = resources->is_resident
                                       ? bsv_min(GPU_GROUP_BYTES, resources->gpu_memory / 4)
                                       : HOST_GROUP_BYTES};
        return BSV_SUCCESS;
    }
    if (method->device == BSV_DEVICE_GPU && problem->pattern &&
        !bsv_has_full_column_rank(problem->analysis)) {
        /* There is nothing to factor, and every item would go to the retry. */
        return bsv_cpu_solver_create(problem, problem->operation->retry, resources->threads,
                                     &engine->cpu_solver, error);
    }
    if (method->device == BSV_DEVICE_GPU) {
        engine->gpu_method = method;
        engine->gpu_items = resources->max_items;
        const bsv_code code =
            engine->gpu->create(problem, method, resources, &engine->gpu_solver, error);
        BSV_TRY(code == BSV_NO_MEMORY ? shrink_gpu_solver(engine, error) : code);
    } else {
        BSV_TRY(bsv_cpu_solver_create(problem, method->cpu, resources->threads, &engine->cpu_solver,
                                      error));
    }
    if (!has_retry(problem, method))
        return BSV_SUCCESS;
    BSV_TRY(bsv_cpu_solver_create(problem, problem->operation->retry, resources->threads,
                                  &engine->retry_solver, error));
    return bsv_allocate(bsv_mul(bsv_min(resources->max_items, MOST_LISTED), BSV_ENGINE_ITEM_BYTES),
                        (void **)&engine->retried, error);
}

bsv_code bsv_engine_create(const bsv_problem *problem, const bsv_method *method,
                           const bsv_resources *resources, bsv_engine **engine, bsv_error *error) {
    *engine = malloc(sizeof **engine);
    if (!*engine)
        return BSV_OUT_OF_MEMORY(error);
    **engine = (bsv_engine){.problem = *problem, .resources = *resources};
    (*engine)->resources.max_items = bsv_max(resources->max_items, 1);
    /* The items of a sum stay on the GPU, so there they are always resident (see api/summer.h). */
    (*engine)->resources.is_resident |= problem->stages.sums && method->device == BSV_DEVICE_GPU;
    (*engine)->host_bytes = bsv_mul(resources->threads, bsv_engine_thread_bytes(problem, method));
    const bsv_code code = build(*engine, method, error);
    if (code != BSV_SUCCESS) {
        bsv_engine_destroy(*engine);
        *engine = NULL;
    }
    return code;
}

void bsv_engine_destroy(bsv_engine *engine) {
    if (!engine)
        return;
    bsv_engine_destroy(engine->members);
    bsv_engine_destroy(engine->next);
    bsv_grouper_free(&engine->grouper);
    bsv_buffer_free(&engine->workspace);
    if (engine->gpu_solver)
        engine->gpu->destroy(engine->gpu_solver);
    bsv_cpu_solver_destroy(engine->cpu_solver);
    bsv_cpu_solver_destroy(engine->retry_solver);
    free(engine->retried);
    free(engine);
}

static bool is_for_retry(uint8_t status) {
    return status == BSV_NO_CONVERGENCE || status == BSV_INACCURATE;
}

/* Solves again the items of a batch in host memory whose status calls for it. */
static bsv_code retry(bsv_engine *engine, const bsv_batch *batch, int64_t *retries,
                      bsv_error *error) {
    for (int64_t item = 0; item < batch->count;) {
        int64_t listed = 0;
        for (; item < batch->count && listed < bsv_min(engine->resources.max_items, MOST_LISTED);
             item++)
            if (is_for_retry(batch->status[item]))
                engine->retried[listed++] = item;
        BSV_TRY(bsv_cpu_solve_some(engine->retry_solver, batch, engine->retried, listed, error));
        *retries += listed;
    }
    return BSV_SUCCESS;
}

/* Copies the results, residuals and statuses of a batch between the host and the GPU. */
static bsv_code copy_outcome(const bsv_engine *engine, const bsv_batch *to, const bsv_batch *from,
                             bsv_error *error) {
    for (int i = 0; i < engine->problem.result_count; i++)
        BSV_TRY(engine->gpu->copy(to->results[i], from->results[i],
                                  from->count * bsv_result_bytes(&engine->problem, i), error));
    if (from->residual)
        BSV_TRY(engine->gpu->copy(to->residual, from->residual,
                                  from->count * (int64_t)sizeof(float), error));
    return engine->gpu->copy(to->status, from->status, from->count, error);
}

/* Copies a stretch of a batch from GPU memory to `host`, solves there what is left to the CPU, and
 * copies the outcome back. If nothing is left to the CPU, only the statuses are copied. */
static bsv_code finish_stretch_on_host(bsv_engine *engine, const bsv_batch *resident,
                                       const bsv_batch *host, int64_t *retries, bsv_error *error) {
    const bsv_problem *problem = &engine->problem;
    bool has_work = engine->cpu_solver;
    BSV_TRY(engine->gpu->copy(host->status, resident->status, host->count, error));
    for (int64_t i = 0; i < host->count; i++)
        has_work |= is_for_retry(host->status[i]);
    if (!has_work)
        return BSV_SUCCESS;
    for (BSV_EACH_INPUT(i, problem))
        BSV_TRY(engine->gpu->copy(host->operands[i], resident->operands[i],
                                  bsv_operand_span(problem, i, host->count), error));
    BSV_TRY(copy_outcome(engine, host, resident, error));
    BSV_TRY(engine->cpu_solver ? bsv_cpu_solve(engine->cpu_solver, host, error)
                               : retry(engine, host, retries, error));
    return copy_outcome(engine, resident, host, error);
}

static bsv_code finish_all_on_host(bsv_engine *engine, const bsv_batch *batch, int64_t *retries,
                                   bsv_error *error) {
    const bsv_problem *problem = &engine->problem;
    const int64_t stretch = bsv_clamp(STRETCH_BYTES / bsv_item_bytes(problem), 1, batch->count);
    bsv_arena arena = {0};
    void *memory = NULL;
    bsv_batch_lay_out(problem, stretch, &arena);
    BSV_TRY(bsv_allocate(arena.used, &memory, error));
    bsv_batch host = bsv_batch_lay_out(problem, stretch, &(bsv_arena){.base = memory});
    bsv_code code = BSV_SUCCESS;
    for (int64_t first = 0; code == BSV_SUCCESS && first < batch->count; first += stretch) {
        host.count = bsv_min(stretch, batch->count - first);
        const bsv_batch resident = bsv_batch_slice(problem, batch, first, host.count);
        code = finish_stretch_on_host(engine, &resident, &host, retries, error);
    }
    free(memory);
    return code;
}

/* Does the CPU's part of a batch in GPU memory. If few items need the retry, only those are
 * fetched. Otherwise the whole batch goes through the host, a stretch at a time. */
static bsv_code finish_resident(bsv_engine *engine, const bsv_batch *batch, int64_t *retries,
                                bsv_error *error) {
    bsv_batch fetched = {0};
    if (engine->gpu_solver)
        BSV_TRY(engine->gpu->fetch_retries(engine->gpu_solver, batch, &fetched, error));
    if (fetched.count == 0)
        return finish_all_on_host(engine, batch, retries, error);
    BSV_TRY(bsv_cpu_solve(engine->retry_solver, &fetched, error));
    *retries += fetched.count;
    return engine->gpu->return_retries(engine->gpu_solver, batch, &fetched, error);
}

static bsv_code execute_resident(bsv_engine *engine, const bsv_batch *batch,
                                 const bsv_gpu_call *call, bsv_engine_tally *tally,
                                 bsv_error *error) {
    bsv_status_summary summary = {true, true};
    BSV_TRY(engine->cpu_solver ? engine->gpu->wait(engine->resources.gpu, call->stream, error)
                               : solve_on_gpu(engine, batch, call, &summary, error));
    tally->may_have_failed |= summary.has_failures;
    return call->waits && summary.needs_retry
               ? finish_resident(engine, batch, &tally->retries, error)
               : BSV_SUCCESS;
}

static bsv_code execute_uniform(bsv_engine *engine, const bsv_batch *batch,
                                const bsv_gpu_call *call, bsv_engine_tally *tally,
                                bsv_error *error) {
    if (engine->resources.is_resident)
        return execute_resident(engine, batch, call, tally, error);
    bsv_status_summary unknown;
    BSV_TRY(engine->cpu_solver
                ? bsv_cpu_solve(engine->cpu_solver, batch, error)
                : solve_on_gpu(engine, batch, &(bsv_gpu_call){.waits = true}, &unknown, error));
    if (engine->retry_solver)
        BSV_TRY(retry(engine, batch, &tally->retries, error));
    uint8_t any_status = BSV_OK;
    for (int64_t item = 0; item < batch->count; item++)
        any_status |= batch->status[item];
    tally->may_have_failed |= any_status != BSV_OK;
    return BSV_SUCCESS;
}

/* Takes the member for the picked items out of the list. Returns NULL if it has none, or only one
 * that was made for far fewer items. */
static bsv_engine *take_member(bsv_engine *engine) {
    const bsv_operand *a = &engine->grouper.group.operands[0];
    for (bsv_engine **link = &engine->members; *link; link = &(*link)->next) {
        bsv_engine *member = *link;
        const bsv_operand *own = &member->problem.operands[0];
        if (own->rows != a->rows || own->columns != a->columns)
            continue;
        *link = member->next;
        member->next = NULL;
        if (2 * member->resources.max_items >= engine->grouper.picked.count)
            return member;
        bsv_engine_destroy(member);
        break;
    }
    return NULL;
}

/* Frees the members that were used longest ago, to make room for another. */
static void trim_members(bsv_engine *engine) {
    int64_t room = engine->method.device == BSV_DEVICE_GPU ? engine->resources.gpu_memory / 4 : 0;
    bsv_engine **link = &engine->members;
    for (int kept = 0; *link && kept < MOST_MEMBERS; link = &(*link)->next, kept++) {
        room -= (*link)->gpu_solver ? engine->gpu->held_bytes((*link)->gpu_solver) : 0;
        if (room <= 0)
            break;
    }
    bsv_engine_destroy(*link);
    *link = NULL;
}

/* Puts the member for the picked items at the head of the list. */
static bsv_code call_up_member(bsv_engine *engine, bsv_error *error) {
    const bsv_problem *group = &engine->grouper.group;
    bsv_engine *member = take_member(engine);
    if (!member) {
        const bsv_method *method = &engine->method;
        bsv_resources resources = engine->resources;
        resources.max_items =
            bsv_min(resources.max_items, engine->grouper.picked.count / 4 * 5 + 16);
        resources.gpu_memory /= 2;
        if (resources.chooses_by_size && bsv_has_padding(&engine->problem))
            BSV_TRY(bsv_method_choose_within(group, "auto", method->device, resources.shared_memory,
                                             &method, error));
        trim_members(engine);
        BSV_TRY(bsv_engine_create(group, method, &resources, &member, error));
        bsv_engine_watch(member, engine->interruption);
    }
    member->next = engine->members;
    engine->members = member;
    return BSV_SUCCESS;
}

/* Makes `*call` lend the first member a workspace, if it can take one. Each size would otherwise
 * keep memory of its own. */
static bsv_code lend_to_member(bsv_engine *engine, const bsv_site *site, bsv_gpu_call *call,
                               bsv_error *error) {
    int64_t bytes = 0;
    if (!bsv_has_padding(&engine->problem) || !bsv_engine_can_enqueue(engine->members))
        return BSV_SUCCESS;
    BSV_TRY(bsv_engine_measure(engine->members, engine->grouper.picked.count, &bytes, error));
    if (bytes > engine->resources.gpu_memory / 4)
        return BSV_SUCCESS;
    if (bytes > engine->workspace.bytes) { /* the next size will need a little more again */
        const bsv_code code =
            bsv_buffer_reserve(&engine->workspace, site, bytes / 4 * 5 + 4, error);
        if (code !=
            BSV_SUCCESS) /* a member with memory of its own can take fewer items at a time */
            return code == BSV_NO_MEMORY ? BSV_SUCCESS : code;
    }
    call->is_lending = true;
    call->workspace = engine->workspace.memory;
    return BSV_SUCCESS;
}

/* Solves the groups that are left. The host would otherwise wait for each size, so if `queued` is
 * not NULL, the first groups are only queued, as far as their members allow. `*queued` then counts
 * their items, of which the CPU has retried none. */
static bsv_code solve_groups(bsv_engine *engine, const bsv_site *site, int64_t *queued,
                             bsv_engine_tally *tally, bsv_error *error) {
    bsv_grouper *grouper = &engine->grouper;
    BSV_TRY(bsv_grouper_pick(grouper, error));
    while (grouper->picked.count > 0) {
        BSV_TRY(call_up_member(engine, error));
        bsv_gpu_call call = {site->stream, .waits = true};
        BSV_TRY(lend_to_member(engine, site, &call, error));
        if (call.is_lending && queued && *queued == grouper->next) {
            call.waits = false;
            *queued += grouper->picked.count;
        }
        BSV_TRY(execute_uniform(engine->members, &grouper->picked, &call, tally, error));
        BSV_TRY(bsv_grouper_put_back(grouper, error));
        BSV_TRY(bsv_grouper_pick(grouper, error));
    }
    return BSV_SUCCESS;
}

static bsv_code execute_groups(bsv_engine *engine, const bsv_batch *batch, const bsv_gpu_call *call,
                               bsv_engine_tally *tally, bsv_error *error) {
    bsv_grouper *grouper = &engine->grouper;
    bsv_site site = bsv_engine_site(engine);
    site.stream = site.backend ? call->stream : NULL;
    BSV_TRY(bsv_grouper_start(grouper, &site, batch, error));
    if (bsv_has_padding(&engine->problem) && bsv_grouper_check_sizes(grouper, error)) {
        tally->refused += grouper->refused;
        tally->has_refused = true;
        return error->code;
    }
    int64_t queued = 0;
    BSV_TRY(solve_groups(engine, &site, &queued, tally, error));
    if (queued > 0) {
        BSV_TRY(bsv_grouper_restart(grouper, queued, is_for_retry, error));
        BSV_TRY(solve_groups(engine, &site, NULL, tally, error));
    }
    return site.backend ? site.backend->wait(site.gpu, site.stream, error) : BSV_SUCCESS;
}

bsv_code bsv_engine_execute(bsv_engine *engine, const bsv_batch *batch, const bsv_gpu_call *call,
                            bsv_engine_tally *tally, bsv_error *error) {
    if (!engine->problem.stages.groups)
        return execute_uniform(engine, batch, call, tally, error);
    for (int64_t first = 0; first < batch->count; first += BSV_MOST_GROUPED) {
        const bsv_batch stretch = bsv_batch_slice(&engine->problem, batch, first,
                                                  bsv_min(BSV_MOST_GROUPED, batch->count - first));
        tally->refused = first;
        BSV_TRY(execute_groups(engine, &stretch, call, tally, error));
    }
    return BSV_SUCCESS;
}

bsv_site bsv_engine_site(const bsv_engine *engine) {
    const bsv_resources *resources = &engine->resources;
    return (bsv_site){resources->is_resident ? engine->gpu : NULL, resources->gpu,
                      .threads = resources->threads};
}

bool bsv_engine_can_enqueue(const bsv_engine *engine) {
    return engine->gpu_solver && engine->gpu->can_enqueue(engine->gpu_solver);
}

bsv_code bsv_engine_measure(bsv_engine *engine, int64_t count, int64_t *bytes, bsv_error *error) {
    return engine->gpu->measure(engine->gpu_solver, count, bytes, error);
}

int64_t bsv_engine_held_bytes(const bsv_engine *engine) {
    int64_t bytes =
        engine->host_bytes + bsv_grouper_held_bytes(&engine->grouper) + engine->workspace.bytes;
    for (const bsv_engine *each = engine->members ? engine->members : engine; each;
         each = each->next)
        bytes += each->gpu_solver ? engine->gpu->held_bytes(each->gpu_solver) : 0;
    return bytes;
}

void bsv_engine_watch(bsv_engine *engine, const atomic_bool *interruption) {
    engine->interruption = interruption;
    bsv_cpu_watch(engine->cpu_solver, interruption);
    bsv_cpu_watch(engine->retry_solver, interruption);
}

void bsv_engine_forget_factors(bsv_engine *engine) {
    for (bsv_engine *each = engine->members ? engine->members : engine; each; each = each->next) {
        if (each->gpu_solver)
            each->gpu->forget_factors(each->gpu_solver);
        bsv_cpu_forget_factors(each->cpu_solver);
        bsv_cpu_forget_factors(each->retry_solver);
    }
}

bsv_code bsv_engine_allocate(const bsv_engine *engine, int64_t bytes, void **memory,
                             bsv_error *error) {
    return engine->gpu ? engine->gpu->allocate_pinned(engine->resources.gpu, bytes, memory, error)
                       : bsv_allocate(bytes, memory, error);
}

void bsv_engine_free(const bsv_engine *engine, void *memory) {
    if (!memory)
        return;
    if (engine->gpu)
        engine->gpu->free_pinned(memory);
    else
        free(memory);
}
