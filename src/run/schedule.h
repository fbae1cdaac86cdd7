/* Hands out blocks on demand, so that a slow rank holds nobody up. Rank 0 keeps the counter, and
 * its main thread answers the other ranks while its workers solve. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "run/progress.h"
#include "run/world.h"

typedef struct {
    int64_t first, count;
} bsv_block;

typedef struct {
    const bsv_world *world;
    pthread_mutex_t lock;
    int64_t total, block_items;
    int64_t next;     /* on rank 0 */
    int64_t finished; /* on rank 0 by all; elsewhere by this rank, and not yet reported */
    int workers;      /* of this rank that have not retired */
    bool stopped;
} bsv_schedule;

bsv_schedule bsv_schedule_make(const bsv_world *world, int64_t total, int64_t block_items,
                               int workers);

/* For a worker that has just finished `finished` items. False if there is nothing more to do. */
bool bsv_schedule_next(bsv_schedule *schedule, int64_t finished, bsv_block *block);

/* Every worker does so once. After a failure no rank gets another block. */
void bsv_schedule_retire(bsv_schedule *schedule, bool failed);

/* Collective, for the main thread: on rank 0 serves until all workers of all ranks have retired. */
void bsv_schedule_serve(bsv_schedule *schedule, bsv_progress *progress);
