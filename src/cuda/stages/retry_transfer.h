/* Copies the items that need the retry from a batch in GPU memory (a resident batch) to the host,
 * and copies their results back. */
#pragma once

#include "cuda/implementation.h"

/* The buffers of the transfer. The struct starts as zeros, and keeps its memory from call to
 * call. */
typedef struct {
    unsigned long long *counter; /* on the GPU */
    void *pinned;                /* holds `items` and the batch on the host */
    int64_t pinned_bytes;
    int64_t *items; /* the index in the resident batch of each fetched item */
} bsv_retry_transfer;

/* Sets `*host` to a batch in pinned memory with the operands of the items of `resident` that need
 * the retry, and waits for the copies. `*host` is empty if the items are too many. */
bsv_code bsv_retry_fetch(bsv_retry_transfer *transfer, const bsv_problem *problem,
                         const bsv_batch *resident, bsv_batch *host, cudaStream_t stream,
                         bsv_error *error);

/* Copies the results, residuals and statuses of `host`, which the last bsv_retry_fetch made, to
 * their places in `resident`, and waits for the copies. */
bsv_code bsv_retry_return(const bsv_retry_transfer *transfer, const bsv_problem *problem,
                          const bsv_batch *resident, const bsv_batch *host, cudaStream_t stream,
                          bsv_error *error);

/* Frees the memory of the transfer. */
void bsv_retry_transfer_free(bsv_retry_transfer *transfer);
