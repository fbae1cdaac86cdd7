#pragma once

#include <stdint.h>

#include "base/error.h"

/* Handles the indices [first, last). `thread` is below the thread count and picks a workspace. */
typedef bsv_code (*bsv_range_task)(void *context, int thread, int64_t first, int64_t last,
                                   bsv_error *error);

/* Covers [0, count) with ranges handed out on demand. The caller is thread 0. The first failure
 * stops the handing out and is returned. */
bsv_code bsv_parallel_for(int threads, int64_t count, bsv_range_task task, void *context,
                          bsv_error *error);
