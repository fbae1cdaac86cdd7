/* Queries that go directly to NVIDIA's driver. The matching calls of the CUDA runtime would create
 * a context, which takes memory on the thread's current GPU. That is GPU 0 unless the caller has
 * chosen another. */
#pragma once

#include "core/backend.h"

/* Sets `*place` to the GPU that holds `memory`, if any, and to whether the host can access it. */
bsv_code bsv_driver_locate(const void *memory, bsv_memory_place *place, bsv_error *error);

/* Sets `*context` to the calling thread's CUDA context, or to NULL if it has none. */
bsv_code bsv_driver_save_context(void **context, bsv_error *error);

/* Makes a context from bsv_driver_save_context the calling thread's current one again. */
bsv_code bsv_driver_restore_context(void *context, bsv_error *error);
