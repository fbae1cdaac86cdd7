/* A problem is what all items of a batch share: the operation, type, sizes and options. A batch
 * holds the arrays of the items themselves. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"
#include "core/bounds.h"
#include "core/options.h"
#include "core/sweep.h"
#include "sparse/analysis.h"

typedef struct bsv_operation bsv_operation;

/* The description of one input. Its sizes are those of one item. */
typedef struct {
    int64_t rows, columns; /* as the user sees them, whatever the storage order */
    int64_t elements;      /* rows·columns, or the entries of a sparse pattern */
    bsv_shape batch;       /* its own batch axes; an axis of length 1 is broadcast */
    bool is_shared;        /* one item serves the whole batch */
    /* If this is not NULL, a batch holds coefficients or points from which the items are built. */
    const bsv_sweep *sweep;
    /* Whether its condition is judged against the size of its terms (see core/sweep_sizes.h). That
     * holds for an inverted operand that is a sweep, or whose items were built from one. */
    bool has_term_sizes;
} bsv_operand;

/* The description of one result. */
typedef struct {
    const char *name;
    bsv_type type;   /* a failed item has NaN, or −1 in BSV_INT32 */
    bsv_shape shape; /* of one item, as stored */
    int place;       /* its index in the order that callers see; the main results come first */
    bool is_extra;   /* it describes the answer, as rcond does, and is not part of it */
} bsv_result;

/* A problem, as bsv_problem_define completes it. */
typedef struct {
    const bsv_operation *operation;
    bsv_type type;
    bsv_options options;          /* with the defaults filled in */
    const bsv_pattern *pattern;   /* if A is sparse: an item of A holds this pattern's values */
    const bsv_analysis *analysis; /* of that pattern; needed to solve, but not to define */
    int operand_count, result_count;
    bsv_operand operands[BSV_MAX_OPERANDS];
    bsv_result results[BSV_MAX_RESULTS];
    int rcond_result, rank_result; /* indices into `results`; 0 if there is no such result */
    double flops;                  /* a rough count for one item, used to size the blocks */
} bsv_problem;

/* The arrays of `count` consecutive items, all on the host or all on one GPU. */
typedef struct {
    int64_t count;
    void *operands[BSV_MAX_OPERANDS]; /* solvers only read them */
    void *results[BSV_MAX_RESULTS];
    uint8_t *status; /* a bsv_status for each item */
    float *residual; /* NULL with no_check */
    /* In the retry of one item of a sweep, the matrix from bsv_sweep_term_sizes. Otherwise NULL. */
    const void *term_sizes;
} bsv_batch;

/* Returns the problem as it is once the items of its sweeps have been built. */
bsv_problem bsv_without_sweeps(const bsv_problem *problem);

/* Returns the bytes that a batch holds for one item of an operand. For a sweep, those are the bytes
 * of the item's coefficients or point. */
int64_t bsv_operand_bytes(const bsv_problem *problem, int operand);

/* Returns the bytes of one item of a result. */
int64_t bsv_result_bytes(const bsv_problem *problem, int result);

/* Returns the bytes of an operand's array in a batch of `count` items. The array of a shared
 * operand holds only one item. */
int64_t bsv_operand_span(const bsv_problem *problem, int operand, int64_t count);

/* Returns the bytes of all the arrays of a batch of `count` items. */
int64_t bsv_batch_bytes(const bsv_problem *problem, int64_t count);

/* Returns the bytes that each further item adds to a batch. This leaves out shared operands, which
 * do not grow. */
int64_t bsv_item_bytes(const bsv_problem *problem);

/* Returns a rough count of the operations that build one item from the problem's sweeps. */
double bsv_building_flops(const bsv_problem *problem);

/* Returns the largest accepted |aᵢⱼ − conj(aⱼᵢ)|, as a fraction of the item's largest entry. */
double bsv_hermitian_tolerance(const bsv_problem *problem);

/* Returns the batch's array of rcond values, or NULL if rcond is not one of the results. */
void *bsv_batch_rcond(const bsv_problem *problem, const bsv_batch *batch);

/* Returns whether the results include the rank of each matrix, as those of least squares do. */
static inline bool bsv_has_rank(const bsv_problem *problem) {
    return problem->rank_result > 0;
}

/* Lays out the arrays of `count` items in the arena, and returns them as a batch. */
bsv_batch bsv_batch_lay_out(const bsv_problem *problem, int64_t count, bsv_arena *arena);

/* Returns the `count` items of `batch` from the index `first` on. Nothing is copied. */
bsv_batch bsv_batch_slice(const bsv_problem *problem, const bsv_batch *batch, int64_t first,
                          int64_t count);

/* Fills in the ends of `*range` that were left out or count from the end, for a sequence of
 * `length` elements. Returns false if the range does not lie within the sequence. */
bool bsv_range_resolve(bsv_range *range, int64_t length);
