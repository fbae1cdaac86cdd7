/* Memory and time, as the operating system gives them. */
#pragma once

#include "base/error.h"
#include "base/size.h"

/* Page-aligned and uninitialised; release it with free. */
bsv_code bsv_allocate(int64_t bytes, void **memory, bsv_error *error);

/* The node's memory, or the limit of this process's control group (a Slurm job's) if lower. */
int64_t bsv_host_memory(void);

/* The lower of `ulimit -v` and `ulimit -d`, or BSV_TOO_LARGE. */
int64_t bsv_address_space_limit(void);

/* A monotonic clock. */
double bsv_seconds(void);

void bsv_sleep(double seconds);
