/* Makes every build of OpenBLAS safe to call from our threads, with results that do not depend on
 * the number of cores.
 *
 * - OpenBLAS's own threads would compete with ours and change the rounding, so they are turned off.
 *   Its pthreads build has one setting for the process, and its OpenMP build one for each thread.
 * - Its serial build is not thread-safe, so only one thread at a time may call that build.
 * - Each calling thread needs a large buffer, which OpenBLAS tries for ever to map. So under a
 *   limit on the address space, only as many threads may call it at once as there are buffers. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Prepares OpenBLAS for work that up to `threads` threads will do. The holds of several callers may
 * overlap. */
void bsv_blas_hold(int threads);

/* Ends a hold. When the last hold ends, OpenBLAS gets back the thread count that it had before. */
void bsv_blas_release(void);

/* Waits until the calling thread may call BLAS and LAPACK. It must be called within a hold, and
 * fails if the address space has no room for even one buffer. */
bsv_code bsv_blas_enter(bsv_error *error);

/* Ends the calling thread's use of BLAS and LAPACK. Call it only if bsv_blas_enter succeeded. */
void bsv_blas_leave(void);

/* Returns whether OpenBLAS is the serial build, which only one thread at a time may call. */
bool bsv_blas_is_serial(void);
