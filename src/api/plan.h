/* A plan owns all that a method needs, so that executing it allocates nothing. One thread at a
 * time may execute it. */
#pragma once

#include "api/method.h"

typedef struct bsv_plan bsv_plan;

/* The host workspace of a plan, for each of its threads. */
int64_t bsv_plan_thread_bytes(const bsv_problem *problem, const bsv_method *method);

/* About what a GPU holds for `count` items, beside the workspace of NVIDIA's libraries. */
int64_t bsv_plan_gpu_bytes(const bsv_problem *problem, const bsv_method *method, int64_t count);

/* The host workspace of a plan, for each item of resources->max_items. */
enum { BSV_PLAN_ITEM_BYTES = sizeof(int64_t) };

bsv_code bsv_plan_create(const bsv_problem *problem, const bsv_method *method,
                         const bsv_resources *resources, bsv_plan **plan, bsv_error *error);
void bsv_plan_destroy(bsv_plan *plan);

/* Solves a batch in host memory, retries the items in doubt, and adds their number to `retries`. */
bsv_code bsv_plan_execute(bsv_plan *plan, const bsv_batch *batch, int64_t *retries,
                          bsv_error *error);

/* Host memory that the plan's device reaches fastest. Free it before the plan. */
bsv_code bsv_plan_allocate(const bsv_plan *plan, int64_t bytes, void **memory, bsv_error *error);
void bsv_plan_free(const bsv_plan *plan, void *memory);
