/* What is asked of the driver itself. The runtime's like calls make a context on the thread's
 * current GPU, which is GPU 0 unless the caller has chosen another, and that takes its memory. */
#pragma once

#include "core/backend.h"

bsv_code bsv_driver_locate(const void *memory, bsv_memory_place *place, bsv_error *error);

/* The calling thread's context, which may be NULL. */
bsv_code bsv_driver_save_context(void **context, bsv_error *error);
bsv_code bsv_driver_restore_context(void *context, bsv_error *error);
