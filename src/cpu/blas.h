/* Makes every build of OpenBLAS safe to call from our threads, and with the same bits.
 *
 * - Its own threads would compete with ours, and make rounding depend on the core count. The build
 *   with pthreads has one setting for the process, and the one with OpenMP one for each thread.
 * - The serial build is not thread-safe, so one thread at a time may be in it.
 * - Each thread in it needs a large buffer, and it tries for ever to map one. Under a limit on the
 *   address space, only as many may be in it as there are buffers. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Around work that up to `threads` threads will do. Several callers may overlap. */
void bsv_blas_hold(int threads);
void bsv_blas_release(void);

/* Around calls of BLAS or LAPACK by one thread, within a hold. Leave only after a success. */
bsv_code bsv_blas_enter(bsv_error *error);
void bsv_blas_leave(void);

bool bsv_blas_is_serial(void);
