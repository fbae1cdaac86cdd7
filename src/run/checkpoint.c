#include "run/checkpoint.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/system.h"

enum { INTERVAL_NANOSECONDS = 500000000, NANOSECONDS = 1000000000 };

/* A range of items in the journal. Their `count` statuses follow it there. */
typedef struct {
    int64_t first, count;
} entry;

struct bsv_checkpoint {
    const bsv_output *output;
    int dataset;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *filling, *committing; /* the two halves of `memory` */
    int64_t capacity, used;
    bool urgent, closing, has_committed; /* `urgent` means that `filling` is full */
    bsv_error failure;
    char memory[];
};

/* Syncs the results, and then writes the statuses in the first `used` bytes of `committing`. */
static bsv_code commit(bsv_checkpoint *self, int64_t used, bsv_error *error) {
    if (used > 0)
        BSV_TRY(bsv_output_sync(self->output, error));
    entry next;
    for (int64_t at = 0; at < used; at += (int64_t)sizeof next + next.count) {
        memcpy(&next, self->committing + at, sizeof next);
        BSV_TRY(bsv_output_write(self->output, self->dataset, next.first, next.count,
                                 self->committing + at + sizeof next, error));
    }
    if (used > 0 && !self->has_committed)
        BSV_TRY(bsv_output_promote(self->output, error));
    self->has_committed |= used > 0;
    return BSV_SUCCESS;
}

/* Waits until the interval has passed, the journal is full, or the checkpoint is closing. */
static void wait_for_turn(bsv_checkpoint *self) {
    struct timespec deadline = {0};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += INTERVAL_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / NANOSECONDS;
    deadline.tv_nsec %= NANOSECONDS;
    while (!self->urgent && !self->closing &&
           pthread_cond_timedwait(&self->changed, &self->lock, &deadline) == 0)
        continue;
}

/* The thread stops at its first failure, because after a failed sync a later sync may succeed
 * although data were lost. */
static void *committer_main(void *argument) {
    bsv_checkpoint *self = argument;
    pthread_mutex_lock(&self->lock);
    for (bool last = false; !last && !self->failure.code;) {
        wait_for_turn(self);
        last = self->closing;
        char *full = self->filling;
        const int64_t used = self->used;
        self->filling = self->committing;
        self->committing = full;
        self->used = 0;
        self->urgent = false;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);

        bsv_error error;
        const bsv_code code = commit(self, used, &error);
        pthread_mutex_lock(&self->lock);
        if (code != BSV_SUCCESS)
            self->failure = error;
    }
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

bsv_code bsv_checkpoint_start(const bsv_output *output, int status_dataset, int64_t journal_bytes,
                              bsv_checkpoint **checkpoint, bsv_error *error) {
    bsv_checkpoint *self = malloc(sizeof *self + (size_t)journal_bytes);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    *self = (bsv_checkpoint){.output = output,
                             .dataset = status_dataset,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER,
                             .filling = self->memory,
                             .committing = self->memory + journal_bytes / 2,
                             .capacity = journal_bytes / 2};
    errno = pthread_create(&self->thread, NULL, committer_main, self);
    if (errno) {
        bsv_error_set_errno(error, BSV_FAILED, "cannot start a thread");
        free(self);
        return BSV_FAILED;
    }
    *checkpoint = self;
    return BSV_SUCCESS;
}

bsv_code bsv_checkpoint_add(bsv_checkpoint *checkpoint, int64_t first, int64_t count,
                            const uint8_t *status, bsv_error *error) {
    pthread_mutex_lock(&checkpoint->lock);
    for (int64_t done = 0; done < count && !checkpoint->failure.code;) {
        const int64_t room = checkpoint->capacity - checkpoint->used - (int64_t)sizeof(entry);
        if (room <= 0) {
            checkpoint->urgent = true;
            pthread_cond_broadcast(&checkpoint->changed);
            pthread_cond_wait(&checkpoint->changed, &checkpoint->lock);
            continue;
        }
        const entry added = {first + done, bsv_min(room, count - done)};
        char *end = checkpoint->filling + checkpoint->used;
        memcpy(end, &added, sizeof added);
        memcpy(end + sizeof added, status + done, (size_t)added.count);
        checkpoint->used += (int64_t)sizeof added + added.count;
        done += added.count;
    }
    const bsv_code code = checkpoint->failure.code;
    if (code != BSV_SUCCESS)
        *error = checkpoint->failure;
    pthread_mutex_unlock(&checkpoint->lock);
    return code;
}

bsv_code bsv_checkpoint_finish(bsv_checkpoint *checkpoint, bsv_error *error) {
    pthread_mutex_lock(&checkpoint->lock);
    checkpoint->closing = true;
    pthread_cond_broadcast(&checkpoint->changed);
    pthread_mutex_unlock(&checkpoint->lock);
    pthread_join(checkpoint->thread, NULL);

    bsv_code code = checkpoint->failure.code;
    if (code != BSV_SUCCESS)
        *error = checkpoint->failure;
    else
        code = bsv_output_sync(checkpoint->output, error);
    free(checkpoint);
    return code;
}
