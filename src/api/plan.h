/* Inside the public plan. It builds an engine for wherever the arrays of a call lie. */
#pragma once

#include "api/engine.h"
#include "api/request.h"
#include "ops/factors.h"

struct bsv_plan {
    bsv_problem problem;
    bsv_request request;
    bool is_fixed; /* its engine was made for a job, and stays */

    bsv_pattern pattern; /* these four are a sparse one's */
    bsv_gather gather;
    bsv_sweep gathering; /* the gather, in the form that engines take */
    bsv_analysis analysis;

    bsv_engine *engine;
    const bsv_method *method;
    bsv_resources resources;
    int64_t retries;
    atomic_bool is_interrupted;
};

/* Steps leave messages behind that later ones overcome, so the public functions work on an error of
 * their own. This gives it to the caller, if the call has failed. */
static inline bsv_code bsv_report(bsv_code code, const bsv_error *own, bsv_error *callers) {
    if (code != BSV_SUCCESS && callers)
        *callers = *own;
    return code;
}

/* From a result's place in the problem to that in a caller's list, and back. A problem has svd's S
 * first, as that is always there, and callers have U. */
static inline int bsv_listed_place(const bsv_problem *problem, int index) {
    const bool swaps = problem->operation == &bsv_svd_operation && !problem->options.values_only;
    return swaps && index < 2 ? 1 - index : index;
}

/* For the program, which settles all of these itself, and whose shared operands never change. */
bsv_code bsv_plan_for_job(bsv_plan **plan, const bsv_problem *problem, const bsv_method *method,
                          const bsv_resources *resources, bsv_error *error);

/* bsv_plan_execute, for a batch in host memory. */
static inline bsv_code bsv_plan_execute_batch(bsv_plan *plan, const bsv_batch *batch,
                                              bsv_error *error) {
    void *results[BSV_MAX_RESULTS];
    for (int i = 0; i < BSV_MAX_RESULTS; i++)
        results[bsv_listed_place(&plan->problem, i)] = batch->results[i];
    return bsv_plan_execute(plan, BSV_HOST, batch->count, batch->operands[0], batch->operands[1],
                            results, batch->status, batch->residual, error);
}
