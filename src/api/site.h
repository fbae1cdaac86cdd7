/* A site is the host or one GPU, as a place that holds memory and runs the steps of stages. */
#pragma once

#include "core/backend.h"
#include "stages/queue.h"

typedef struct {
    const bsv_gpu_backend *backend; /* NULL for the host */
    int gpu;
    void *stream; /* on a GPU, where work is queued */
    int threads;  /* on the host */
} bsv_site;

/* Returns a queue for steps that do not multiply. `site` must outlive it. */
bsv_queue bsv_site_queue(const bsv_site *site, bsv_error *error);

/* Waits for the work at the site, and then copies between there and the host, in either
 * direction. */
bsv_code bsv_site_copy(const bsv_site *site, void *to, const void *from, int64_t bytes,
                       bsv_error *error);

/* Memory at a site, which is kept from one use to the next. It starts as zeros. */
typedef struct {
    void *memory;
    int64_t bytes;
    const bsv_gpu_backend *backend; /* NULL for host memory */
    int gpu;
} bsv_buffer;

/* Makes the buffer have at least `bytes` at the site. What it held may be lost. */
bsv_code bsv_buffer_reserve(bsv_buffer *buffer, const bsv_site *site, int64_t bytes,
                            bsv_error *error);

/* Frees the memory of a buffer, and leaves the buffer empty. */
void bsv_buffer_free(bsv_buffer *buffer);
