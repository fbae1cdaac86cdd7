#include "api/summer.h"

#include <sched.h>
#include <string.h>

#include "base/system.h"

#define MOST_AWAKE_SECONDS 2e-3

/* Returns the engine's site for a call that brings no stream. It takes cudaStreamPerThread, which
 * waits for no other stream of the process. */
static bsv_site own_site(const bsv_engine *engine) {
    bsv_site site = bsv_engine_site(engine);
    site.stream = (void *)2; // NOLINT(performance-no-int-to-ptr): that is CUDA's name for it
    return site;
}

bsv_summer bsv_summer_lay_out(const bsv_problem *problem, bsv_box_size most, int64_t part_terms,
                              bool copies_inputs, bsv_arena *arena) {
    const int64_t count = bsv_mul(most.sums, most.terms);
    bsv_summer summer = {bsv_sum_stage_lay_out(problem, most, part_terms, arena),
                         .copies_inputs = copies_inputs};
    if (copies_inputs)
        bsv_inputs_lay_out(problem, count, &summer.items, arena);
    bsv_outcome_lay_out(problem, count, &summer.items, arena);
    return summer;
}

bsv_code bsv_summer_reserve(bsv_summer *summer, const bsv_problem *problem,
                            const bsv_engine *engine, bsv_box_size most, int64_t part_terms,
                            bsv_buffer *buffer, bsv_error *error) {
    const bsv_site site = bsv_engine_site(engine);
    const bool on_gpu = site.backend != NULL;
    bsv_arena needed = {0};
    bsv_summer_lay_out(problem, most, part_terms, on_gpu, &needed);
    BSV_TRY(bsv_buffer_reserve(buffer, &site, needed.used, error));
    *summer =
        bsv_summer_lay_out(problem, most, part_terms, on_gpu, &(bsv_arena){.base = buffer->memory});
    return BSV_SUCCESS;
}

int64_t bsv_summer_item_bytes(const bsv_problem *problem) {
    int64_t bytes = bsv_add(bsv_leaf_bytes(problem), sizeof(uint8_t) + sizeof(float));
    for (int i = 0; i < problem->result_count; i++)
        bytes = bsv_add(bytes, bsv_result_bytes(problem, i));
    return bytes;
}

/* A GPU would be idle while a thread wakes up, so there the next thread stays awake for a while. */
static void take_turn(bsv_turns *turns, bool on_gpu) {
    pthread_mutex_lock(&turns->next);
    const double until = bsv_seconds() + (on_gpu ? MOST_AWAKE_SECONDS : 0);
    while (pthread_mutex_trylock(&turns->engine) != 0) {
        if (bsv_seconds() >= until) {
            pthread_mutex_lock(&turns->engine);
            break;
        }
        sched_yield();
    }
    pthread_mutex_unlock(&turns->next);
}

static bsv_code solve_and_add(const bsv_summer *summer, bsv_engine *engine, const bsv_box *box,
                              const bsv_batch *items, const bsv_site *site,
                              const bsv_gpu_call *call, bsv_engine_tally *tally, bsv_error *error) {
    BSV_TRY(bsv_engine_execute(engine, items, call, tally, error));
    bsv_queue queue = bsv_site_queue(site, error);
    return bsv_add_box(&summer->stage, box, items, &queue);
}

bsv_code bsv_summer_add(const bsv_summer *summer, bsv_engine *engine, const bsv_box *box,
                        const bsv_batch *given, const bsv_gpu_call *call, bsv_engine_tally *tally,
                        bsv_error *error) {
    const bsv_problem *problem = summer->stage.problem;
    bsv_site site = own_site(engine);
    if (call)
        site.stream = call->stream;
    bsv_batch items = summer->items;
    items.count = box->size.sums * box->size.terms;
    if (!summer->copies_inputs)
        memcpy(items.operands, given->operands, sizeof items.operands);
    else
        for (BSV_EACH_INPUT(i, problem))
            BSV_TRY(bsv_site_copy(&site, items.operands[i], given->operands[i],
                                  bsv_operand_span(problem, i, items.count), error));
    const bsv_gpu_call waiting = {site.stream, .waits = true};
    if (summer->turns)
        take_turn(summer->turns, site.backend != NULL);
    const bsv_code code =
        solve_and_add(summer, engine, box, &items, &site, call ? call : &waiting, tally, error);
    if (summer->turns)
        pthread_mutex_unlock(&summer->turns->engine);
    return code;
}

bsv_code bsv_summer_fetch(const bsv_engine *engine, void *to, const void *from, int64_t bytes,
                          bsv_error *error) {
    const bsv_site site = own_site(engine);
    return bsv_site_copy(&site, to, from, bytes, error);
}
