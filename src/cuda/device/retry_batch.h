/* What the kernel of a retry on the GPU is given. It follows the first try of every method, finds
 * the items that need the retry, and solves them again in double precision. An item that it cannot
 * settle keeps a status that calls for the retry on the CPU. All arrays are on the GPU. */
#pragma once

#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int64_t count;
    bsv_stored a;
    bsv_matrices b; /* the second operand; its `data` is NULL if there is none */
    bsv_options options;
    bsv_outcomes outcomes;
    int result_count;
    void *results[BSV_MAX_SOLVED_RESULTS];
    int64_t result_bytes[BSV_MAX_SOLVED_RESULTS]; /* of one item; multiples of 4 */

    /* Each is NULL, or a flag in pinned memory that the kernel sets but never clears. */
    bool *has_failures, *needs_retry;

    int blocks;      /* the most thread blocks, each of which serves one item at a time */
    int shared_room; /* the most dynamic shared memory of a thread block, in bytes */
    char *scratch;   /* for what does not fit there: `slot_bytes` for each thread block */
    int64_t slot_bytes;
} bsv_retry_batch;

/* What one thread block of a retry needs. */
typedef struct {
    int threads, shared_bytes;
    int64_t slot_bytes;
} bsv_retry_needs;

/* With `needs`, it only sets `*needs` from the batch's sizes, options and `shared_room`. With NULL,
 * it queues the retry of the batch. */
typedef cudaError_t bsv_retry_launcher(const bsv_retry_batch *batch, bsv_retry_needs *needs,
                                       cudaStream_t stream);

#ifdef __cplusplus
}
#endif
