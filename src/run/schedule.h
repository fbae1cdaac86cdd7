/* Hands out blocks on demand, so that a slow rank does not delay the others. Blocks are given as
 * numbers of pending items (pending.h).
 *
 * The counter of items is on the *board*, in memory that the ranks of rank 0's node share. Ranks on
 * other nodes send requests to rank 0's main thread, which also receives any gathered results. Such
 * a rank keeps some items in hand and asks for more before it needs them, so that it can go on
 * while rank 0 is paused. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "run/pending.h"
#include "run/progress.h"

/* The state of the whole job. */
typedef struct {
    atomic_llong next, finished; /* the next number to hand out, and how many items are done */
    atomic_bool stopped;         /* no more blocks are to be handed out */
} bsv_board;

/* A range of bytes within one dataset of the output. */
typedef struct {
    int64_t offset, bytes;
    int64_t dataset;
} bsv_piece;
enum { BSV_LARGEST_PIECE = 1 << 20 };

/* The state of a rank that cannot reach the board, and gets its items by messages. */
typedef struct {
    bsv_block in_hand[2];          /* items not yet begun; [1] moves up when [0] is used up */
    int64_t finished, reported;    /* this rank's finished items, and those that rank 0 knows of */
    double start;                  /* by bsv_seconds */
    bool awaits_answer, has_taken; /* a request is open; a worker has taken a block */
    bool is_last, stopped;         /* rank 0 has no more items; no further block is to be begun */
} bsv_allotment;

/* One rank's view of the schedule. The caller sets the members from `world` to `workers`. */
typedef struct {
    const bsv_world *world;
    int64_t total, block_items; /* the number of pending items, and of items in a block */
    double deadline;            /* on the clock of bsv_seconds; 0 for none */
    int workers;                /* how many workers of this rank have not retired */

    pthread_mutex_t lock; /* guards `workers`, `allotment` and the workers' MPI calls */
    bsv_board *board;     /* NULL if this rank must use messages */
    bsv_board own_board;  /* rank 0's board if no memory is shared */
    bsv_allotment allotment;
} bsv_schedule;

/* Sets up the rest of `schedule`. Rank 0 resets the board, so the ranks must meet before any of
 * them takes a block. */
void bsv_schedule_start(bsv_schedule *schedule);

/* Reports that a worker has just finished `finished` items, and sets `*block` to its next block.
 * Returns false if there is none. */
bool bsv_schedule_next(bsv_schedule *schedule, int64_t finished, bsv_block *block);

/* Sends a `piece` of the output, whose bytes are `data`, from a worker of another rank to rank 0. A
 * rank's pieces arrive in the order in which they were sent. */
void bsv_schedule_forward(bsv_schedule *schedule, bsv_piece piece, const void *data);

/* Reports that a worker has ended, which every worker must do once. If it has `failed`, the
 * schedule stops handing out blocks to all ranks. */
void bsv_schedule_retire(bsv_schedule *schedule, bool failed);

/* What rank 0 does with forwarded pieces. `take` is called for each, and returns false on a
 * failure, which stops the schedule. */
typedef struct {
    bool (*take)(void *context, bsv_piece piece, const void *data);
    void *context, *buffer; /* `buffer` has room for BSV_LARGEST_PIECE bytes */
} bsv_receiver;

/* For the main thread. On rank 0, it answers requests and updates `progress` until all workers of
 * all ranks have retired. On other ranks it returns at once. */
void bsv_schedule_serve(bsv_schedule *schedule, const bsv_receiver *receiver,
                        bsv_progress *progress);
