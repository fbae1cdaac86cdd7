/* A CPU method solves one item or one small group at a time, in a workspace that belongs to one
 * thread. */
#pragma once

#include "core/operation.h"

struct bsv_cpu_implementation {
    int variant; /* tells apart methods that share their functions */
    /* The first BSV_ALIGNMENT bytes start as zeros, and all is kept from item to item. */
    int64_t (*workspace_bytes)(const bsv_problem *problem, int variant);
    /* Sets every result, the status and the residual of each item in `item`. */
    bsv_code (*solve)(const bsv_problem *problem, const bsv_batch *item, int variant,
                      void *workspace, bsv_error *error);
    /* For methods whose library allocates: how much that is expected to be, and freeing it. */
    int64_t (*heap_bytes)(const bsv_problem *problem);
    void (*release)(void *workspace);
    /* If set, it is shown each item as stored, before a sweep is built from it. */
    void (*preview)(const bsv_problem *problem, const bsv_batch *item, void *workspace);
    bool needs_no_blas;    /* or enters it by itself, for the few items that do */
    bool takes_term_sizes; /* of a sweep, and so judges by itself how much they cancel */
    bool is_verifier;      /* it is given only items whose status is ok */
    int64_t group;         /* if not 0, `solve` takes up to this many items at once */
};

static inline int64_t bsv_group_of(const bsv_cpu_implementation *method) {
    return bsv_max(method->group, 1);
}

/* A method is compiled once for each type. These list the copies in the order of bsv_type. */
#define BSV_EACH_TYPE(name) name##_s, name##_d, name##_c, name##_z
#define BSV_ADDRESS_OF_EACH_TYPE(name) &name##_s, &name##_d, &name##_c, &name##_z

/* For descriptors: each defines the bsv_cpu_picker `picker` for the copies of `name`. The second is
 * for code that computes in double precision, so that one copy serves both precisions. */
#define BSV_PICK_BY_TYPE(picker, name)                                                             \
    extern const bsv_cpu_implementation BSV_EACH_TYPE(name);                                       \
    static const bsv_cpu_implementation *picker(const bsv_problem *problem) {                      \
        static const bsv_cpu_implementation *const copies[] = {BSV_ADDRESS_OF_EACH_TYPE(name)};    \
        return copies[problem->type];                                                              \
    }
#define BSV_PICK_REAL_OR_COMPLEX(picker, name)                                                     \
    extern const bsv_cpu_implementation name##_d, name##_z;                                        \
    static const bsv_cpu_implementation *picker(const bsv_problem *problem) {                      \
        return bsv_type_is_complex(problem->type) ? &name##_z : &name##_d;                         \
    }

/* One item of a sweep from its coefficients or point. It leaves the weights in `workspace`. */
typedef void bsv_cpu_builder(const bsv_problem *problem, int operand, const void *stored,
                             void *workspace, void *item);
bsv_cpu_builder BSV_EACH_TYPE(bsv_cpu_build_item);

/* How many times larger than the `item` its terms are, in the row or column where that is most. */
typedef double bsv_cpu_canceller(const bsv_sweep *sweep, const void *weights, const void *item);
bsv_cpu_canceller BSV_EACH_TYPE(bsv_cpu_cancellation);
