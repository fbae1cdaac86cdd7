/* A CPU method solves one item or one small group at a time, in a workspace that belongs to one
 * thread. */
#pragma once

#include "base/each_type.h"
#include "core/operation.h"

/* The code of a CPU method for one type. Only `workspace_bytes` and `solve` are required. */
struct bsv_cpu_implementation {
    int variant; /* passed to the functions, to tell apart methods that share them */
    /* Returns the size of one thread's workspace. The first BSV_ALIGNMENT bytes of a workspace
     * start as zeros, and all of it is kept from one item to the next. */
    int64_t (*workspace_bytes)(const bsv_problem *problem, int variant);
    /* Sets every result, the status and the residual of each item in the batch `item`. */
    bsv_code (*solve)(const bsv_problem *problem, const bsv_batch *item, int variant,
                      void *workspace, bsv_error *error);
    /* Returns the bytes that a library which the method calls is expected to allocate by itself. */
    int64_t (*heap_bytes)(const bsv_problem *problem);
    /* Frees what that library has allocated for a workspace. It may be called again. */
    void (*release)(void *workspace);
    /* Is called with each item as it is stored, before it is built. `solved` is the problem that
     * `solve` gets. */
    void (*preview)(const bsv_problem *problem, const bsv_problem *solved, const bsv_batch *item,
                    void *workspace);
    bool needs_no_blas;    /* or it calls bsv_blas_enter itself, for the few items that need BLAS */
    bool takes_term_sizes; /* it judges by itself how much the terms of a sweep cancel */
    bool is_verifier;      /* it is given only items whose status is ok */
    int64_t group;         /* if not 0, `solve` takes up to this many items at once */
};

/* Defines `name`, a `workspace_bytes` that measures what lay_out(problem, arena) takes. */
#define BSV_MEASURE_WORKSPACE(name, lay_out)                                                       \
    static int64_t name(const bsv_problem *problem, int variant) {                                 \
        (void)variant;                                                                             \
        bsv_arena arena = {0};                                                                     \
        lay_out(problem, &arena);                                                                  \
        return arena.used;                                                                         \
    }

/* Returns the most items that the method solves in one call. */
static inline int64_t bsv_group_of(const bsv_cpu_implementation *method) {
    return bsv_max(method->group, 1);
}

/* A method is compiled once for each type. These macros list the names and the addresses of the
 * copies, in the order of bsv_type. */
#define BSV_ADDRESS_OF_EACH_TYPE(name) &name##_s, &name##_d, &name##_c, &name##_z

/* Defines `picker`, a bsv_cpu_picker that chooses among the four copies of the implementation
 * `name`. */
#define BSV_PICK_BY_TYPE(picker, name)                                                             \
    extern const bsv_cpu_implementation BSV_EACH_TYPE(name);                                       \
    static const bsv_cpu_implementation *picker(const bsv_problem *problem) {                      \
        static const bsv_cpu_implementation *const copies[] = {BSV_ADDRESS_OF_EACH_TYPE(name)};    \
        return copies[problem->type];                                                              \
    }

/* Defines `picker` for an implementation `name` that always computes in double precision, so that
 * one real and one complex copy serve all four types. */
#define BSV_PICK_REAL_OR_COMPLEX(picker, name)                                                     \
    extern const bsv_cpu_implementation name##_d, name##_z;                                        \
    static const bsv_cpu_implementation *picker(const bsv_problem *problem) {                      \
        return bsv_type_is_complex(problem->type) ? &name##_z : &name##_d;                         \
    }

/* Defines `picker` for an implementation `name` whose one copy, in complex double precision, serves
 * all four types. */
#define BSV_PICK_COMPLEX(picker, name)                                                             \
    extern const bsv_cpu_implementation name;                                                      \
    static const bsv_cpu_implementation *picker(const bsv_problem *problem) {                      \
        (void)problem;                                                                             \
        return &(name);                                                                            \
    }

/* The parts of one string of a grid (core/sweep.h), which are kept from item to item. */
typedef struct {
    bool is_known;
    double *point; /* any one of the string */
    void *parts;   /* a matrix for each plane */
} bsv_string_parts;

/* What a thread needs to build the items of one operand. */
typedef struct {
    void *weights; /* of the last item */
    /* For a sweep with planes, the parts of the derivative by each coordinate. The parts of the
     * item itself are also those of its derivative along the string. */
    bsv_string_parts strings[BSV_MOST_GRID_AXES];
} bsv_sweep_space;

/* Builds one item of an operand that is a sweep, from the coefficients or point in `stored`, and
 * writes it to `item`. Unless `axis` is BSV_NO_DERIVATIVE, it builds the item's derivative by that
 * coordinate of the point. */
typedef void bsv_cpu_builder(const bsv_problem *problem, int operand, const void *stored, int axis,
                             bsv_sweep_space *space, void *item);
bsv_cpu_builder BSV_EACH_TYPE(bsv_cpu_build_item);

/* Returns how many times larger the terms of a built `item` are than the item itself, in the row or
 * column where that ratio is largest. The result is at least 1. */
typedef double bsv_cpu_canceller(const bsv_sweep *sweep, const void *weights, const void *item);
bsv_cpu_canceller BSV_EACH_TYPE(bsv_cpu_cancellation);
