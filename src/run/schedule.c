#include "run/schedule.h"

#include "base/system.h"

/* From another rank to rank 0, which answers with a bsv_block if `wanted` is not 0. */
typedef struct {
    int64_t wanted, finished;
    int32_t failed, leaving;
} request;

bsv_schedule bsv_schedule_make(const bsv_world *world, int64_t total, int64_t block_items,
                               int workers) {
    return (bsv_schedule){.world = world,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .total = total,
                          .block_items = block_items,
                          .workers = workers};
}

static bsv_block take(bsv_schedule *schedule, int64_t wanted) {
    const int64_t left = schedule->stopped ? 0 : schedule->total - schedule->next;
    const bsv_block block = {schedule->next, bsv_min(wanted, left)};
    schedule->next += block.count;
    return block;
}

static void report(bsv_schedule *schedule, request message) {
    message.finished = schedule->finished;
    schedule->finished = 0;
    bsv_world_send(0, &message, sizeof message);
}

bool bsv_schedule_next(bsv_schedule *schedule, int64_t finished, bsv_block *block) {
    *block = (bsv_block){0};
    pthread_mutex_lock(&schedule->lock);
    schedule->finished += finished;
    if (schedule->world->rank == 0) {
        *block = take(schedule, schedule->block_items);
    } else if (!schedule->stopped) {
        report(schedule, (request){.wanted = schedule->block_items});
        while (bsv_world_try_receive(0, block, sizeof *block) == BSV_ANY_RANK)
            bsv_world_pause();
        schedule->stopped = block->count == 0;
    }
    pthread_mutex_unlock(&schedule->lock);
    return block->count > 0;
}

void bsv_schedule_retire(bsv_schedule *schedule, bool failed) {
    pthread_mutex_lock(&schedule->lock);
    schedule->stopped |= failed;
    schedule->workers--;
    if (schedule->world->rank != 0)
        report(schedule, (request){.failed = failed, .leaving = schedule->workers == 0});
    pthread_mutex_unlock(&schedule->lock);
}

/* Answers the requests that wait, and returns how many ranks left. */
static int answer(bsv_schedule *schedule) {
    int left = 0, sender = 0;
    request message;
    while ((sender = bsv_world_try_receive(BSV_ANY_RANK, &message, sizeof message)) !=
           BSV_ANY_RANK) {
        pthread_mutex_lock(&schedule->lock);
        schedule->finished += message.finished;
        schedule->stopped |= message.failed != 0;
        const bsv_block block = take(schedule, message.wanted);
        pthread_mutex_unlock(&schedule->lock);
        if (message.wanted)
            bsv_world_send(sender, &block, sizeof block);
        left += message.leaving;
    }
    return left;
}

void bsv_schedule_serve(bsv_schedule *schedule, bsv_progress *progress) {
    if (schedule->world->rank != 0)
        return;
    for (int others = schedule->world->size - 1;;) {
        if (others > 0)
            others -= answer(schedule);
        pthread_mutex_lock(&schedule->lock);
        const int workers = schedule->workers;
        const int64_t finished = schedule->finished;
        pthread_mutex_unlock(&schedule->lock);
        bsv_progress_update(progress, finished);
        if (others == 0 && workers == 0)
            return;
        bsv_sleep(others > 0 ? 0.5e-3 : 2e-3);
    }
}
