/* Takes the doubtful items of a batch in GPU memory to the host, for their retry, and back. */
#pragma once

#include "cuda/implementation.h"

/* It starts as zeros, and keeps its pinned memory from call to call. */
typedef struct {
    unsigned long long *counter; /* on the GPU; the owner sets it */
    void *pinned;
    int64_t pinned_bytes;
    int64_t *items;
} bsv_retry_transfer;

/* As `fetch_retries` and `return_retries` of bsv_gpu_backend. */
bsv_code bsv_retry_fetch(bsv_retry_transfer *transfer, const bsv_problem *problem,
                         const bsv_batch *resident, bsv_batch *host, cudaStream_t stream,
                         bsv_error *error);
bsv_code bsv_retry_return(const bsv_retry_transfer *transfer, const bsv_problem *problem,
                          const bsv_batch *resident, const bsv_batch *host, cudaStream_t stream,
                          bsv_error *error);

void bsv_retry_transfer_free(bsv_retry_transfer *transfer);
