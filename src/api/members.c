/* How an engine with a mask or sizes hands each group to a member, and keeps its members. */
#include "api/engine_state.h"

/* The most members that an engine on a GPU keeps. One on the CPU makes them anew, which is quick.
 */
enum { MOST_MEMBERS = 256 };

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
        BSV_TRY(bsv_execute_uniform(engine->members, &grouper->picked, &call, tally, error));
        BSV_TRY(bsv_grouper_put_back(grouper, error));
        BSV_TRY(bsv_grouper_pick(grouper, error));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_execute_groups(bsv_engine *engine, const bsv_batch *batch, const bsv_gpu_call *call,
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
        BSV_TRY(bsv_grouper_restart(grouper, queued, bsv_is_for_retry, error));
        BSV_TRY(solve_groups(engine, &site, NULL, tally, error));
    }
    return site.backend ? site.backend->wait(site.gpu, site.stream, error) : BSV_SUCCESS;
}
