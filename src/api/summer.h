/* A summer has an engine solve the items of a box, and adds them to their sums (stages/sum.h). The
 * results of the items stay at the engine's site, so only the sums leave a GPU. An item is added
 * after any retry, and so counts once. */
#pragma once

#include <pthread.h>

#include "api/engine.h"
#include "stages/sum.h"

/* Lets threads take turns at one engine. A GPU copies and adds the boxes of the others meanwhile.
 */
typedef struct {
    pthread_mutex_t engine; /* is held while the engine works */
    pthread_mutex_t next;   /* is held by the thread whose turn comes next */
} bsv_turns;

typedef struct {
    bsv_sum_stage stage;
    bsv_batch items;    /* of the last box */
    bool copies_inputs; /* they are on the host and the engine is on a GPU, so `items` has them too
                         */
    bsv_turns *turns;   /* NULL unless the summers of several threads share the engine */
} bsv_summer;

/* Lays out a summer, in an arena at the engine's site. The sizes are as for
 * bsv_sum_stage_lay_out. */
bsv_summer bsv_summer_lay_out(const bsv_problem *problem, bsv_box_size most, int64_t part_terms,
                              bool copies_inputs, bsv_arena *arena);

/* Lays out a summer for inputs on the host in `buffer`, which it reserves at the engine's site. */
bsv_code bsv_summer_reserve(bsv_summer *summer, const bsv_problem *problem,
                            const bsv_engine *engine, bsv_box_size most, int64_t part_terms,
                            bsv_buffer *buffer, bsv_error *error);

/* Returns the bytes that a summer needs for each item of a box, apart from inputs and sums. */
int64_t bsv_summer_item_bytes(const bsv_problem *problem);

/* Solves and adds the items of `box`, whose inputs `given` holds. `call` is as for
 * bsv_engine_execute, or NULL if the inputs are on the host. */
bsv_code bsv_summer_add(const bsv_summer *summer, bsv_engine *engine, const bsv_box *box,
                        const bsv_batch *given, const bsv_gpu_call *call, bsv_engine_tally *tally,
                        bsv_error *error);

/* Follows a call with inputs on the host, and copies `bytes` from the summer's memory to the
 * host. */
bsv_code bsv_summer_fetch(const bsv_engine *engine, void *to, const void *from, int64_t bytes,
                          bsv_error *error);
