#include "run/schedule.h"

#include "base/system.h"
#include "run/stop.h"

_Static_assert(sizeof(bsv_board) <= BSV_SHARED_BYTES && ATOMIC_LLONG_LOCK_FREE == 2,
               "processes share the board");

/* From another rank to rank 0, which answers with a bsv_block if `wanted` is not 0. Any piece's
 * data follow. */
typedef struct {
    int64_t wanted, finished;
    int32_t stops, leaving;
    bsv_piece piece;
} request;

void bsv_schedule_start(bsv_schedule *schedule) {
    const bsv_world *world = schedule->world;
    schedule->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    schedule->board =
        world->shared ? world->shared : (world->rank == 0 ? &schedule->own_board : NULL);
}

/* The first block is exempt from the time limit, so that every resumed run gets on. */
static bsv_block take(bsv_schedule *schedule, int64_t wanted) {
    bsv_board *board = schedule->board;
    if (schedule->deadline > 0 && board->next > 0 && bsv_seconds() > schedule->deadline)
        board->stopped = true;
    if (board->stopped)
        return (bsv_block){0};
    const int64_t first = atomic_fetch_add(&board->next, wanted);
    return (bsv_block){first, bsv_clamp(schedule->total - first, 0, wanted)};
}

static void apply(bsv_board *board, const request *message) {
    board->finished += message->finished;
    if (message->stops)
        board->stopped = true;
}

bool bsv_schedule_next(bsv_schedule *schedule, int64_t finished, bsv_block *block) {
    const request message = {schedule->block_items, finished, .stops = bsv_stop_is_asked()};
    if (schedule->board) {
        apply(schedule->board, &message);
        *block = take(schedule, message.wanted);
    } else {
        pthread_mutex_lock(&schedule->lock);
        bsv_world_send(0, &message, sizeof message);
        while (bsv_world_try_receive(0, block, sizeof *block) == BSV_ANY_RANK)
            bsv_world_pause();
        pthread_mutex_unlock(&schedule->lock);
    }
    return block->count > 0;
}

void bsv_schedule_forward(bsv_schedule *schedule, bsv_piece piece, const void *data) {
    pthread_mutex_lock(&schedule->lock);
    bsv_world_send(0, &(request){.piece = piece}, sizeof(request));
    bsv_world_send_data(0, data, (size_t)piece.bytes);
    pthread_mutex_unlock(&schedule->lock);
}

void bsv_schedule_retire(bsv_schedule *schedule, bool failed) {
    pthread_mutex_lock(&schedule->lock);
    const request message = {.stops = failed, .leaving = --schedule->workers == 0};
    if (schedule->board)
        apply(schedule->board, &message);
    if (schedule->world->rank != 0)
        bsv_world_send(0, &message, sizeof message);
    pthread_mutex_unlock(&schedule->lock);
}

/* Answers one request if any waits. `*others` counts the ranks that have not left. */
static bool answer(bsv_schedule *schedule, const bsv_receiver *receiver, int *others) {
    request message;
    const int sender = bsv_world_try_receive(BSV_ANY_RANK, &message, sizeof message);
    if (sender == BSV_ANY_RANK)
        return false;
    if (message.piece.bytes > 0) {
        bsv_world_receive_data(sender, receiver->buffer, (size_t)message.piece.bytes);
        message.stops = !receiver->take(receiver->context, message.piece, receiver->buffer);
    }
    apply(schedule->board, &message);
    if (message.wanted) {
        const bsv_block block = take(schedule, message.wanted);
        bsv_world_send(sender, &block, sizeof block);
    }
    *others -= message.leaving;
    return true;
}

void bsv_schedule_serve(bsv_schedule *schedule, const bsv_receiver *receiver,
                        bsv_progress *progress) {
    if (schedule->world->rank != 0)
        return;
    double last_request = 0;
    for (int others = schedule->world->size - 1;;) {
        if (bsv_stop_is_asked())
            schedule->board->stopped = true;
        bsv_progress_update(progress, schedule->board->finished);
        if (others > 0 && answer(schedule, receiver, &others)) {
            last_request = bsv_seconds();
            continue;
        }
        pthread_mutex_lock(&schedule->lock);
        const int workers = schedule->workers;
        pthread_mutex_unlock(&schedule->lock);
        if (others == 0 && workers == 0)
            return;
        /* One request is soon followed by the next piece of its block. */
        bsv_sleep(bsv_seconds() - last_request < 1e-3 ? 20e-6 : (others > 0 ? 0.5e-3 : 2e-3));
    }
}
