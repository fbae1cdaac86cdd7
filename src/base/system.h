/* Memory and time, as the operating system gives them. */
#pragma once

#include "base/error.h"
#include "base/size.h"

/* Sets `*memory` to `bytes` of page-aligned, uninitialized host memory. Release it with free. */
bsv_code bsv_allocate(int64_t bytes, void **memory, bsv_error *error);

/* Returns the bytes of memory in this node, or the limit of this process's control group (such as
 * that of a Slurm job) if that is lower. */
int64_t bsv_host_memory(void);

/* Returns the lower of `ulimit -v` and `ulimit -d` in bytes, or BSV_TOO_LARGE if neither is set. */
int64_t bsv_address_space_limit(void);

/* Returns the time in seconds on a monotonic clock. Only differences of such times have a
 * meaning. */
double bsv_seconds(void);

/* Pauses the calling thread. A signal may end the pause early. */
void bsv_sleep(double seconds);
