/* An engine owns the handles and workspace of a method. One thread at a time may execute it. */
#pragma once

#include <stdatomic.h>

#include "api/choice.h"

typedef struct bsv_engine bsv_engine;

/* The host workspace of an engine, for each of its threads. */
int64_t bsv_engine_thread_bytes(const bsv_problem *problem, const bsv_method *method);

/* About what a GPU holds for `count` items, beside the workspace of NVIDIA's libraries. */
int64_t bsv_engine_gpu_bytes(const bsv_problem *problem, const bsv_method *method, int64_t count);

/* The host workspace of an engine, for each item of resources->max_items. */
enum { BSV_ENGINE_ITEM_BYTES = sizeof(int64_t) };

bsv_code bsv_engine_create(const bsv_problem *problem, const bsv_method *method,
                           const bsv_resources *resources, bsv_engine **engine, bsv_error *error);
void bsv_engine_destroy(bsv_engine *engine);

/* Once `*interruption` is set, its work on the CPU fails before the next item. */
void bsv_engine_watch(bsv_engine *engine, const atomic_bool *interruption);

/* Of a shared operand, which may then be another. */
void bsv_engine_forget_factors(bsv_engine *engine);

/* Solves a batch, retries the items in doubt, and adds their number to `retries`. */
bsv_code bsv_engine_execute(bsv_engine *engine, const bsv_batch *batch, int64_t *retries,
                            bsv_error *error);

/* Host memory that the engine's device reaches fastest. Free it before the engine. */
bsv_code bsv_engine_allocate(const bsv_engine *engine, int64_t bytes, void **memory,
                             bsv_error *error);
void bsv_engine_free(const bsv_engine *engine, void *memory);
