/* An engine solves packed batches of one problem: it runs the first try, on the CPU or a GPU, and
 * then the retry. It owns the handles and workspaces of both. Only one thread at a time may execute
 * it. */
#pragma once

#include <stdatomic.h>

#include "api/choice.h"
#include "api/site.h"

typedef struct bsv_engine bsv_engine;

/* Returns the host workspace that an engine needs for each of its threads. */
int64_t bsv_engine_thread_bytes(const bsv_problem *problem, const bsv_method *method);

/* Returns about how much GPU memory `count` items need, beside the workspace of NVIDIA's
 * libraries. */
int64_t bsv_engine_gpu_bytes(const bsv_problem *problem, const bsv_method *method, int64_t count);

/* The host workspace that an engine needs for each of the `max_items` items in its resources. */
enum { BSV_ENGINE_ITEM_BYTES = sizeof(int64_t) };

/* Sets `*engine` to a new engine whose first try is `method`, or to NULL on failure. It copies
 * `problem` and `resources`, but any pattern, analysis or sweep of the problem must outlive it. */
bsv_code bsv_engine_create(const bsv_problem *problem, const bsv_method *method,
                           const bsv_resources *resources, bsv_engine **engine, bsv_error *error);

/* Frees an engine, which may be NULL. */
void bsv_engine_destroy(bsv_engine *engine);

/* Makes the engine's work on the CPU fail before its next item once `*interruption` is true. */
void bsv_engine_watch(bsv_engine *engine, const atomic_bool *interruption);

/* Discards the factors of a shared operand, so that the next batch may share another matrix. */
void bsv_engine_forget_factors(bsv_engine *engine);

/* What became of the batches that an engine was given. */
typedef struct {
    int64_t retries;      /* the items that the CPU solved again */
    bool may_have_failed; /* false if every item is known to be ok or skipped */
    bool has_refused;     /* the size of an item of the last batch cannot be solved */
    int64_t refused;      /* then the index of that item in its batch */
} bsv_engine_tally;

/* Solves a batch, retries the items that need it, and adds to `*tally`. `call` is for a batch in
 * GPU memory. If it does not wait, no item is retried on the CPU. */
bsv_code bsv_engine_execute(bsv_engine *engine, const bsv_batch *batch, const bsv_gpu_call *call,
                            bsv_engine_tally *tally, bsv_error *error);

/* Returns where the batches of the engine must lie. */
bsv_site bsv_engine_site(const bsv_engine *engine);

/* Returns whether the engine can take a call that does not wait, or that lends a workspace. */
bool bsv_engine_can_enqueue(const bsv_engine *engine);

/* For such an engine, sets `*bytes` to the size of the workspace for `count` items. */
bsv_code bsv_engine_measure(bsv_engine *engine, int64_t count, int64_t *bytes, bsv_error *error);

/* Returns about how many bytes the engine holds between calls, on the host and the GPU together. */
int64_t bsv_engine_held_bytes(const bsv_engine *engine);

/* Sets `*memory` to the kind of host memory that the engine's device reaches fastest, which is
 * page-locked for a GPU. */
bsv_code bsv_engine_allocate(const bsv_engine *engine, int64_t bytes, void **memory,
                             bsv_error *error);

/* Frees memory from bsv_engine_allocate, which may be NULL. Call it before the engine is
 * destroyed. */
void bsv_engine_free(const bsv_engine *engine, void *memory);
