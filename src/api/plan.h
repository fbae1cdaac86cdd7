/* Inside the public plan. It builds an engine for wherever the arrays of a call lie. */
#pragma once

#include "api/engine.h"
#include "api/request.h"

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
};

/* For the program, which settles all of these itself, and whose shared operands never change. */
bsv_code bsv_plan_for_job(bsv_plan **plan, const bsv_problem *problem, const bsv_method *method,
                          const bsv_resources *resources, bsv_error *error);

/* bsv_plan_execute, for a batch in host memory. */
static inline bsv_code bsv_plan_execute_batch(bsv_plan *plan, const bsv_batch *batch,
                                              bsv_error *error) {
    return bsv_plan_execute(plan, BSV_HOST, batch->count, batch->operands[0], batch->operands[1],
                            batch->results, batch->status, batch->residual, error);
}
