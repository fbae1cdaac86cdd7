/* The inside of the public bsv_plan. A plan keeps the arrays that are bound to it, the problem that
 * they define, and an engine that suits the memory in which they lie. */
#pragma once

#include "api/engine.h"
#include "api/plan_pattern.h"
#include "core/option_table.h"

/* The most arrays of a plan: the inputs, two further parts of sweeps, the results, the status and
 * the residual. */
enum { BSV_MOST_ARRAYS = BSV_MAX_INPUTS + 2 + BSV_MAX_RESULTS + 2 };

/* An array as the caller has described it. */
typedef struct {
    char name[32];     /* empty for a free place */
    const char *label; /* what messages call it, or NULL to use `name` */
    void *data;
    bsv_type type;
    bsv_shape shape;
    int64_t strides[BSV_MAX_AXES]; /* in elements */
} bsv_bound_array;

/* An operand that is bound as a sweep. Only A and the B of eigh can be that, or sparse. */
enum { BSV_MOST_SWEEPS = 2 };
typedef struct {
    bsv_sweep sweep;
    bsv_bound_array weights; /* its coefficients, its points or its grid */
    void *stored; /* a copy of the bound basis, by which a change is noticed; NULL until loaded */
    int64_t stored_bytes;
} bsv_plan_sweep;

struct bsv_plan {
    const bsv_operation *operation;
    char *option_text; /* a copy of the caller's options, which `request` points into */
    bsv_solver_request request;
    int64_t *rows, row_count; /* what the option `rows` lists */
    int array_count;          /* the places of `arrays` that have been used */
    bsv_bound_array arrays[BSV_MOST_ARRAYS];
    bsv_plan_pattern *sparse[BSV_MOST_SWEEPS]; /* of A and B; NULL for a dense matrix */
    struct {
        bsv_type type;
        int64_t m, n, sides; /* `sides` is the number of columns of the second operand */
    } packed;                /* the sizes for bsv_plan_execute; zeros if they were not given */

    /* What follows from the inputs. */
    bool is_defined; /* the problem and the batch agree with the inputs that are bound */
    bool is_fixed;   /* from bsv_plan_for_job: the problem and the engine never change */
    bsv_problem problem;
    bsv_plan_sweep sweeps[BSV_MOST_SWEEPS];
    bsv_shape batch;
    bsv_problem summed;     /* if the problem has sums, bsv_as_summed of it */
    bsv_shape result_batch; /* the batch axes of the results */
    const char *result_names[BSV_MAX_RESULTS + 3]; /* then "status", any "residual", and NULL */

    bsv_engine *engine; /* NULL until a run needs one */
    const bsv_method *method;
    bsv_resources resources;
    int64_t most_threads; /* those that were asked for, or fewer if memory is short */
    bsv_buffer buffer;    /* holds a piece of each array that is not packed, while it is solved */
    bsv_buffer summer_buffer; /* for the sums of arrays on the host */
    bsv_engine_tally tally;   /* the retries of all runs, and whether the last may have failures */
    atomic_bool is_interrupted;
};

/* Copies the error `own` to `callers` if `code` is a failure and `callers` is not NULL, and returns
 * `code`. The public functions work on an error of their own, because a step may fail and leave a
 * message even though the call then succeeds in another way. */
static inline bsv_code bsv_report(bsv_code code, const bsv_error *own, bsv_error *callers) {
    if (code != BSV_SUCCESS && callers)
        *callers = *own;
    return code;
}

/* Sets `*plan` to a plan for the program, which chooses the problem, the method and the resources
 * itself, and whose shared operands never change. Destroy the plan even after a failure. */
bsv_code bsv_plan_for_job(bsv_plan **plan, const bsv_problem *problem, const bsv_method *method,
                          const bsv_resources *resources, bsv_error *error);

/* Returns the problem whose results a defined plan gives. */
static inline const bsv_problem *bsv_plan_outcome(const bsv_plan *plan) {
    return plan->problem.stages.sums ? &plan->summed : &plan->problem;
}

/* Returns the array that is bound under `name`, or NULL if there is none. The name "" finds a place
 * that has become free. */
bsv_bound_array *bsv_plan_find(bsv_plan *plan, const char *name);

/* Returns about how many bytes the plan holds between runs, on the host and the GPU together. */
int64_t bsv_plan_held_bytes(const bsv_plan *plan);

/* Destroys the plan's engine, so that the next run makes a new one. */
void bsv_plan_drop_engine(bsv_plan *plan);

/* Drops the engine and frees the terms of the plan's sweeps, so that the next run loads them. */
void bsv_plan_unload(bsv_plan *plan);
