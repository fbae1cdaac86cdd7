/* Hands out blocks on demand, so that a slow rank holds nobody up. The counter is in memory that
 * the ranks of the first node share. Rank 0's main thread serves it to the other nodes, and takes
 * in results that are gathered. A rank of another node keeps work in hand and asks for more ahead
 * of need, so that it goes on while rank 0 is paused. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "run/pending.h"
#include "run/progress.h"

typedef struct {
    atomic_llong next, finished;
    atomic_bool stopped;
} bsv_board;

/* Bytes of one dataset. */
typedef struct {
    int64_t offset, bytes;
    int64_t dataset;
} bsv_piece;
enum { BSV_LARGEST_PIECE = 1 << 20 };

/* What a rank that cannot reach the board has of it. */
typedef struct {
    bsv_block in_hand[2];       /* the second follows when the first is used up */
    int64_t finished, reported; /* of its own items */
    double start;               /* by bsv_seconds */
    bool awaits_answer, has_taken;
    bool is_last, stopped; /* no more will come; nothing more is to be begun */
} bsv_allotment;

typedef struct {
    const bsv_world *world;
    int64_t total, block_items;
    double deadline; /* by bsv_seconds; 0 for none */
    int workers;     /* of this rank that have not retired */

    pthread_mutex_t lock; /* also of MPI */
    bsv_board *board;     /* NULL where it takes messages to reach it */
    bsv_board own_board;
    bsv_allotment allotment;
} bsv_schedule;

/* Once a process, for a schedule with its first five members set. */
void bsv_schedule_start(bsv_schedule *schedule);

/* For a worker that has just finished `finished` items. False if there is nothing more to do. */
bool bsv_schedule_next(bsv_schedule *schedule, int64_t finished, bsv_block *block);

/* From a worker of another rank to rank 0. Pieces arrive in the order they were sent. */
void bsv_schedule_forward(bsv_schedule *schedule, bsv_piece piece, const void *data);

/* Every worker does so once. After a failure no rank gets another block. */
void bsv_schedule_retire(bsv_schedule *schedule, bool failed);

/* Returns false on a failure, which stops the handing out. */
typedef struct {
    bool (*take)(void *context, bsv_piece piece, const void *data);
    void *context, *buffer;
} bsv_receiver;

/* For the main thread: on rank 0 serves until all workers of all ranks have retired. */
void bsv_schedule_serve(bsv_schedule *schedule, const bsv_receiver *receiver,
                        bsv_progress *progress);
