/* Takes the doubtful items of a batch in GPU memory to the host, for their retry, and back. */
#pragma once

#include "cuda/method.h"

/* It starts as zeros, and keeps its pinned memory from call to call. */
typedef struct {
    unsigned long long *counter; /* on the GPU; the owner sets it */
    void *pinned;
    int64_t pinned_bytes;
    int64_t *items;
} bsv_visit;

/* As `fetch_doubts` and `return_doubts` of bsv_gpu_backend. */
bsv_code bsv_visit_fetch(bsv_visit *visit, const bsv_problem *problem, const bsv_batch *resident,
                         bsv_batch *host, cudaStream_t stream, bsv_error *error);
bsv_code bsv_visit_return(const bsv_visit *visit, const bsv_problem *problem,
                          const bsv_batch *resident, const bsv_batch *host, cudaStream_t stream,
                          bsv_error *error);

void bsv_visit_free(bsv_visit *visit);
