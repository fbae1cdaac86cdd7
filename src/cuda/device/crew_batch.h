/* What a kernel is given whose *crews* each take one item from its input to its status. A crew is a
 * thread block, or a group of a warp's lanes. Such a kernel is the retry that follows every first
 * try (retry.cuh), or is a first try itself (crew_launch.cuh). An item that it cannot settle gets a
 * status that calls for the next retry. All arrays are on the GPU. */
#pragma once

#include "cuda/device/packed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where eigh has left its results for a matrix function. */
typedef struct {
    void *values, *vectors;
    uint8_t *status;
    float *residual; /* NULL if there is no check */
} bsv_eigenpairs;

typedef struct {
    int64_t count;
    bsv_stored a;
    bsv_matrices b; /* the second operand; its `data` is NULL if there is none */
    bsv_eigenpairs pairs;
    /* A is a sum of terms that may have cancelled, which only the CPU can allow for. */
    bool has_term_sizes;
    /* The most error that rounding may have left in A, as a fraction of its norm. */
    double uncertainty;
    int task; /* as in the method's entry */
    bsv_options options;
    bsv_outcomes outcomes;
    int result_count;
    void *results[BSV_MAX_SOLVED_RESULTS];
    int64_t result_bytes[BSV_MAX_SOLVED_RESULTS]; /* of one item; multiples of 4 */

    /* Each is NULL, or a flag in pinned memory that a retry sets but never clears. */
    bool *has_failures, *needs_retry;

    int blocks;      /* the most thread blocks, each of which serves one item at a time */
    int shared_room; /* the most dynamic shared memory of a thread block, in bytes */
    char *scratch;   /* for what does not fit there: `slot_bytes` for each thread block */
    int64_t slot_bytes;
} bsv_crew_batch;

/* What one thread block needs. */
typedef struct {
    int threads, shared_bytes;
    int64_t slot_bytes;
} bsv_crew_needs;

/* With `needs`, it only sets `*needs` from the batch's sizes, options and `shared_room`. With NULL,
 * it queues its kernel for the batch. */
typedef cudaError_t bsv_crew_launcher(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                      cudaStream_t stream);

/* The retry of a problem that the GPU cannot retry. It leaves every such item to the CPU. */
bsv_crew_launcher bsv_launch_no_retry;

#ifdef __cplusplus
}
#endif
