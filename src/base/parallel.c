#include "base/parallel.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/size.h"

/* Several ranges for each thread even out the load when some indices take longer than others. */
enum { RANGES_PER_THREAD = 16 };

/* What the threads of one loop share. */
typedef struct {
    bsv_range_task task;
    void *context;
    int64_t count, grain;     /* all the indices, and the indices in one range */
    atomic_int_fast64_t next; /* the first index that no thread has taken */
    atomic_int threads_started;
    atomic_bool failed;
    bsv_error *error;
} loop;

static void record_failure(loop *work, const bsv_error *error) {
    if (!atomic_exchange(&work->failed, true))
        *work->error = *error;
}

static void take_ranges(loop *work, int thread) {
    while (!work->failed) {
        const int64_t first = atomic_fetch_add(&work->next, work->grain);
        if (first >= work->count)
            return;
        bsv_error error;
        const int64_t last = bsv_min(first + work->grain, work->count);
        if (work->task(work->context, thread, first, last, &error))
            record_failure(work, &error);
    }
}

static void *helper_main(void *argument) {
    loop *work = argument;
    take_ranges(work, atomic_fetch_add(&work->threads_started, 1));
    return NULL;
}

bsv_code bsv_parallel_for(int threads, int64_t count, bsv_range_task task, void *context,
                          bsv_error *error) {
    threads = (int)bsv_clamp(count, 1, threads);
    loop work = {.task = task,
                 .context = context,
                 .count = count,
                 .grain = bsv_max(1, count / threads / RANGES_PER_THREAD),
                 .threads_started = 1,
                 .error = error};
    pthread_t *helpers = calloc((size_t)threads, sizeof *helpers);
    if (!helpers)
        return BSV_OUT_OF_MEMORY(error);
    int started = 0;
    for (; started < threads - 1; started++) {
        errno = pthread_create(&helpers[started], NULL, helper_main, &work);
        if (errno) {
            bsv_error failure;
            bsv_error_set_errno(&failure, BSV_FAILED, "cannot start %d threads", threads);
            record_failure(&work, &failure);
            break;
        }
    }
    take_ranges(&work, 0);
    for (int helper = 0; helper < started; helper++)
        pthread_join(helpers[helper], NULL);
    free(helpers);
    return work.failed ? error->code : BSV_SUCCESS;
}
