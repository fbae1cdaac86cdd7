#include "run/schedule.h"

#include <math.h>

#include "base/system.h"
#include "run/stop.h"

_Static_assert(sizeof(bsv_board) <= BSV_SHARED_BYTES && ATOMIC_LLONG_LOCK_FREE == 2,
               "processes share the board");

/* A rank asks for as many items as it would solve in this time, at its speed so far. */
enum { SECONDS_IN_HAND = 60 };

/* A message from another rank to rank 0. If `piece` is not empty, its data follow. */
typedef struct {
    int64_t finished;    /* items finished since the rank's last report */
    bool stops, leaving; /* the job is to stop; the rank's last worker has retired */
    bsv_piece piece;

    bool asks; /* whether it expects an answer: whole blocks, to hold up to `aim` items in all */
    int64_t aim, block_items, in_hand, all_finished;
} request;

/* Rank 0's reply to a request that asks for one. */
typedef struct {
    bsv_block items;
    bool is_last, stopped;
} answer;

void bsv_schedule_start(bsv_schedule *schedule) {
    const bsv_world *world = schedule->world;
    schedule->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    schedule->board = world->shared;
    if (!schedule->board && world->rank == 0)
        schedule->board = &schedule->own_board;
    if (world->rank == 0) {
        schedule->board->next = schedule->board->finished = 0;
        schedule->board->stopped = false;
    }
    schedule->allotment.start = bsv_seconds();
}

/* Takes up to `wanted` items from the board. The first block is exempt from the time limit, so that
 * every resumed run makes progress. */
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

/* Receives rank 0's answer if it has arrived. This function, make_report, ask and take_from_hand
 * work on a rank's allotment, and need the schedule's lock. */
static void take_answer(bsv_allotment *own) {
    answer given;
    if (!own->awaits_answer || bsv_world_try_receive(0, &given, sizeof given) == BSV_ANY_RANK)
        return;
    own->awaits_answer = false;
    own->is_last = given.is_last;
    own->stopped |= given.stopped;
    if (given.items.count > 0)
        own->in_hand[own->in_hand[0].count > 0] = given.items;
}

static request make_report(bsv_allotment *own) {
    const request report = {.finished = own->finished - own->reported, .stops = own->stopped};
    own->reported = own->finished;
    return report;
}

/* Sends a request to rank 0. That is done for every block unless a request is still open, even if
 * no items are wanted, because the answer also says whether the job has stopped. */
static void ask(bsv_schedule *schedule) {
    bsv_allotment *own = &schedule->allotment;
    const double speed = (double)own->finished / fmax(bsv_seconds() - own->start, 1e-3);
    const int64_t aim = bsv_max((int64_t)fmin(SECONDS_IN_HAND * speed, (double)schedule->total),
                                2 * schedule->block_items * schedule->workers);
    request message = make_report(own);
    message.asks = own->awaits_answer = true;
    message.block_items = schedule->block_items;
    message.in_hand = own->in_hand[0].count + own->in_hand[1].count;
    message.all_finished = own->finished;
    message.aim = own->in_hand[1].count == 0 ? aim : 0;
    bsv_world_send(0, &message, sizeof message);
}

static bsv_block take_from_hand(bsv_schedule *schedule) {
    bsv_allotment *own = &schedule->allotment;
    own->stopped |= bsv_stop_is_asked() || (schedule->deadline > 0 && own->has_taken &&
                                            bsv_seconds() > schedule->deadline);
    for (;; bsv_world_pause()) {
        take_answer(own);
        if (own->stopped || (own->is_last && own->in_hand[0].count == 0))
            return (bsv_block){0};
        if (!own->awaits_answer)
            ask(schedule);
        if (own->in_hand[0].count > 0)
            break;
    }
    bsv_block *first = &own->in_hand[0];
    const bsv_block block = {first->first, bsv_min(first->count, schedule->block_items)};
    *first = (bsv_block){first->first + block.count, first->count - block.count};
    if (first->count == 0) {
        *first = own->in_hand[1];
        own->in_hand[1] = (bsv_block){0};
    }
    own->has_taken = true;
    return block;
}

bool bsv_schedule_next(bsv_schedule *schedule, int64_t finished, bsv_block *block) {
    if (schedule->board) {
        apply(schedule->board, &(request){finished, .stops = bsv_stop_is_asked()});
        *block = take(schedule, schedule->block_items);
    } else {
        pthread_mutex_lock(&schedule->lock);
        schedule->allotment.finished += finished;
        *block = take_from_hand(schedule);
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
    bsv_allotment *own = &schedule->allotment;
    own->stopped |= failed;
    request message = make_report(own);
    message.leaving = --schedule->workers == 0;
    for (; message.leaving && own->awaits_answer; bsv_world_pause())
        take_answer(own);
    if (schedule->board)
        apply(schedule->board, &message);
    if (schedule->world->rank != 0)
        bsv_world_send(0, &message, sizeof message);
    pthread_mutex_unlock(&schedule->lock);
}

/* Answers a request. A rank's limit is its aim, but at most half of its share of the remaining
 * items, so that the ranks still finish together. Shares are equal, except that a rank that has
 * been slow gets less. A rank with nothing in hand gets at least one block. One that still holds
 * over half of its limit gets nothing: it has room for only two ranges, and a short second one
 * would leave it with almost no work when the first is used up. */
static answer allot(bsv_schedule *schedule, const request *message) {
    const bsv_board *board = schedule->board;
    const int64_t left = bsv_max(schedule->total - board->next, 0) + message->in_hand;
    double share = 1.0 / schedule->world->size;
    if (message->all_finished > 0)
        share = fmin(share, (double)message->all_finished / (double)board->finished);
    const int64_t limit = bsv_min(message->aim, (int64_t)(share / 2 * (double)left));
    const int64_t refill = message->in_hand <= limit / 2 ? limit - message->in_hand : 0;
    const int64_t blocks = bsv_max(refill / message->block_items, message->in_hand == 0);
    answer given = {.items = take(schedule, blocks * message->block_items)};
    given.stopped = board->stopped && given.items.count == 0;
    given.is_last = board->next >= schedule->total;
    return given;
}

/* Serves one request if any waits. `*others` counts the ranks that have not left. */
static bool serve_one(bsv_schedule *schedule, const bsv_receiver *receiver, int *others) {
    request message;
    const int sender = bsv_world_try_receive(BSV_ANY_RANK, &message, sizeof message);
    if (sender == BSV_ANY_RANK)
        return false;
    if (message.piece.bytes > 0) {
        bsv_world_receive_data(sender, receiver->buffer, (size_t)message.piece.bytes);
        message.stops = !receiver->take(receiver->context, message.piece, receiver->buffer);
    }
    apply(schedule->board, &message);
    if (message.asks) {
        const answer given = allot(schedule, &message);
        bsv_world_send(sender, &given, sizeof given);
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
        if (others > 0 && serve_one(schedule, receiver, &others)) {
            last_request = bsv_seconds();
            continue;
        }
        pthread_mutex_lock(&schedule->lock);
        const int workers = schedule->workers;
        pthread_mutex_unlock(&schedule->lock);
        if (others == 0 && workers == 0)
            return;
        /* The pause is short just after a request, because the next piece of its block soon
         * follows. */
        const double idle_pause = others > 0 ? 0.5e-3 : 2e-3;
        bsv_sleep(bsv_seconds() - last_request < 1e-3 ? 20e-6 : idle_pause);
    }
}
