/* Replays of calls that recur. A loop often solves new numbers in the same arrays, and then queues
 * the same kernels with the same arguments each time. After a few such calls they are recorded as a
 * CUDA graph, which the host launches in about the time of one kernel. */
#pragma once

#include "core/backend.h"
#include "cuda/check.h"

/* All that a solver's kernels and their arguments depend on, in a call with a lent workspace. */
typedef struct {
    bsv_batch batch;
    void *workspace;
    bsv_status_summary *summary; /* as for bsv_crews_run */
} bsv_replay_key;

typedef struct {
    bsv_replay_key key;
    int64_t calls, last_use;
    cudaGraphExec_t graph; /* NULL until the call has recurred often enough */
} bsv_replay;

/* The most calls that are remembered. A loop that allocates its results alternates between a few
 * places. */
enum { BSV_MOST_REPLAYS = 8 };

/* It starts as zeros. */
typedef struct {
    bsv_replay recent[BSV_MOST_REPLAYS];
    int64_t uses;
} bsv_replays;

/* Queues the work of a call, which must be only our own kernels. */
typedef bsv_code bsv_call_queuer(void *context, const bsv_replay_key *key, bsv_error *error);

/* Queues the call `key` on `stream`, by `queue` or by a graph that was recorded from it. The stream
 * must not be in a capture. */
bsv_code bsv_replays_queue(bsv_replays *replays, const bsv_replay_key *key, bsv_call_queuer *queue,
                           void *context, cudaStream_t stream, bsv_error *error);

/* Frees the graphs. CUDA lets those that are queued finish. */
void bsv_replays_free(bsv_replays *replays);
