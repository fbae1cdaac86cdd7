/* A loop whose iterations are shared among threads. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The body of a loop, which handles the indices [first, last). `thread` is the number of the
 * calling thread, counted from 0, with which the task can pick a workspace. */
typedef bsv_code (*bsv_range_task)(void *context, int thread, int64_t first, int64_t last,
                                   bsv_error *error);

/* Calls `task` with `context` on ranges that together cover [0, count). At most `threads` threads
 * work, of which the caller is thread 0, and each takes a new range when it has finished its last.
 * After a failure no more ranges are handed out, and the first failure is returned. */
bsv_code bsv_parallel_for(int threads, int64_t count, bsv_range_task task, void *context,
                          bsv_error *error);
