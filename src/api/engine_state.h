/* The inside of an engine, for the files that implement api/engine.h. */
#pragma once

#include "api/engine.h"
#include "api/grouper.h"
#include "cpu/solver.h"

struct bsv_engine {
    bsv_problem problem;
    bsv_resources resources;
    const bsv_gpu_backend *gpu; /* NULL on the CPU */
    bsv_gpu_solver *gpu_solver;
    const bsv_method *gpu_method;
    int64_t gpu_items;     /* the most items that the GPU solver takes at a time */
    bsv_error gpu_failure; /* once this is set, the GPU solver is not used again */
    bsv_cpu_solver *cpu_solver, *retry_solver;
    int64_t host_bytes; /* of the threads' workspaces */
    int64_t *retried;   /* indices of items to retry */

    /* With a mask or sizes, the engine has no solvers, and hands each group to a *member*. */
    bsv_method method;
    bsv_grouper grouper;
    bsv_engine *members;  /* the first of a list, from the most recently used on */
    bsv_engine *next;     /* in that list */
    bsv_buffer workspace; /* which the members on a GPU borrow in turn */
    const atomic_bool *interruption;
};

static inline bool bsv_is_for_retry(uint8_t status) {
    return status == BSV_NO_CONVERGENCE || status == BSV_INACCURATE;
}

/* Does what bsv_engine_execute does, for an engine without a mask or sizes. */
bsv_code bsv_execute_uniform(bsv_engine *engine, const bsv_batch *batch, const bsv_gpu_call *call,
                             bsv_engine_tally *tally, bsv_error *error);

/* Does the same for an engine with either, and a batch of at most BSV_MOST_GROUPED items. */
bsv_code bsv_execute_groups(bsv_engine *engine, const bsv_batch *batch, const bsv_gpu_call *call,
                            bsv_engine_tally *tally, bsv_error *error);
