/* The inside of the public bsv_plan. A plan keeps the arrays that are bound to it, the problem that
 * they define, and an engine that suits the memory in which they lie. */
#pragma once

#include "api/engine.h"
#include "core/option_table.h"

/* The most arrays of a plan: the operands, the results, the status and the residual. */
enum { BSV_MOST_ARRAYS = BSV_MAX_OPERANDS + BSV_MAX_RESULTS + 2 };

/* An array as the caller has described it. */
typedef struct {
    char name[32];     /* empty for a free place */
    const char *label; /* what messages call it, or NULL to use `name` */
    void *data;
    bsv_type type;
    bsv_shape shape;
    int64_t strides[BSV_MAX_AXES]; /* in elements */
} bsv_bound_array;

/* The pattern of a sparse A, and what has been worked out from it. */
typedef struct {
    bsv_pattern pattern; /* sorted and without duplicates */
    int64_t entries;     /* of the pattern as the caller gave it */
    bool needs_gather;   /* the caller's values must be moved before they can be solved */
    bsv_gather gather;   /* moves those values to their places */
    bsv_sweep gathering; /* the gather as a sweep, which is the form that engines take */
    bsv_analysis analysis;
} bsv_plan_pattern;

/* An operand that is bound as a sweep. Only A and the B of eigh can be. */
enum { BSV_MOST_SWEEPS = 2 };
typedef struct {
    bsv_sweep sweep;
    bsv_bound_array weights; /* its coefficients, its points or its grid */
    void *stored; /* a copy of the bound basis, by which a change is noticed; NULL until loaded */
    int64_t stored_bytes;
} bsv_plan_sweep;

/* The memory that holds a packed copy of each array that is not packed, while it is solved. */
typedef struct {
    void *memory;
    int64_t bytes;
    const bsv_gpu_backend *backend; /* NULL for host memory */
    int gpu;
} bsv_plan_buffer;

struct bsv_plan {
    const bsv_operation *operation;
    char *option_text; /* a copy of the caller's options, which `request` points into */
    bsv_solver_request request;
    bsv_bound_array arrays[BSV_MOST_ARRAYS];
    bsv_plan_pattern *sparse; /* NULL for a dense A */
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
    const char *result_names[BSV_MAX_RESULTS + 3]; /* then "status", any "residual", and NULL */

    bsv_engine *engine; /* NULL until a run needs one */
    const bsv_method *method;
    bsv_resources resources;
    bsv_plan_buffer buffer;
    bsv_engine_tally tally; /* the retries of all runs, and whether the last may have failures */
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

/* Returns the array that is bound under `name`, or NULL if there is none. The name "" finds a free
 * place. */
bsv_bound_array *bsv_plan_find(bsv_plan *plan, const char *name);

/* Returns about how many bytes the plan holds between runs, on the host and the GPU together. */
int64_t bsv_plan_held_bytes(const bsv_plan *plan);

/* Destroys the plan's engine, so that the next run makes a new one. */
void bsv_plan_drop_engine(bsv_plan *plan);

/* Drops the engine and frees the terms of the plan's sweeps, so that the next run loads them. */
void bsv_plan_unload(bsv_plan *plan);

/* Frees the memory of a buffer, on the host or the GPU, and leaves the buffer empty. */
void bsv_plan_free_buffer(bsv_plan_buffer *buffer);
