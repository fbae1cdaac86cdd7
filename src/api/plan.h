/* Inside the public plan. It keeps the arrays that are bound to it, the problem that they define,
 * and an engine for wherever they lie. */
#pragma once

#include "api/engine.h"
#include "core/option_table.h"

/* The operands, the results, the status and the residual. */
enum { BSV_MOST_ARRAYS = BSV_MAX_OPERANDS + BSV_MAX_RESULTS + 2 };

/* An array as the caller has described it. */
typedef struct {
    char name[32];     /* empty for a free place */
    const char *label; /* what messages call it, if not that */
    void *data;
    bsv_type type;
    bsv_shape shape;
    int64_t strides[BSV_MAX_AXES]; /* in elements */
} bsv_bound_array;

/* A sparse A. */
typedef struct {
    bsv_pattern pattern; /* cleaned */
    int64_t entries;     /* of the pattern as the caller gave it */
    bool needs_gather; /* the caller's values are not those of the cleaned pattern as they stand */
    bsv_gather gather;
    bsv_sweep gathering; /* the gather, in the form that engines take */
    bsv_analysis analysis;
} bsv_plan_pattern;

/* Where the items of arrays that are not packed are put while they are solved. */
typedef struct {
    void *memory;
    int64_t bytes;
    const bsv_gpu_backend *backend; /* NULL for host memory */
    int gpu;
} bsv_plan_buffer;

struct bsv_plan {
    const bsv_operation *operation;
    char *option_text; /* which the request points into */
    bsv_solver_request request;
    bsv_bound_array arrays[BSV_MOST_ARRAYS];
    bsv_plan_pattern *sparse; /* NULL for a dense A */
    struct {
        bsv_type type;
        int64_t m, n, sides;
    } packed; /* the sizes for bsv_plan_execute; zeros if they were not given */

    /* These follow from the inputs. */
    bool is_defined;
    bool is_fixed; /* the program has settled its problem and its engine */
    bsv_problem problem;
    bsv_shape batch;
    const char *result_names[BSV_MAX_RESULTS + 3];

    bsv_engine *engine;
    const bsv_method *method;
    bsv_resources resources;
    bsv_plan_buffer buffer;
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

/* For the program, which settles the problem, the method and the resources itself, and whose shared
 * operands never change. Destroy the plan also after a failure. */
bsv_code bsv_plan_for_job(bsv_plan **plan, const bsv_problem *problem, const bsv_method *method,
                          const bsv_resources *resources, bsv_error *error);

/* The next run then makes a new engine. */
void bsv_plan_drop_engine(bsv_plan *plan);
void bsv_plan_free_buffer(bsv_plan_buffer *buffer);
