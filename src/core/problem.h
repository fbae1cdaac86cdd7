/* A problem is what all items of a batch share: the operation, type, sizes and options. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"
#include "core/options.h"
#include "core/sweep.h"
#include "sparse/analysis.h"

enum { BSV_MAX_OPERANDS = 8, BSV_MAX_RESULTS = 8 };

typedef struct bsv_operation bsv_operation;

/* One item of an operand. Rows and columns are the user's, whatever the storage order. */
typedef struct {
    int64_t rows, columns;
    int64_t elements;
    bsv_shape batch; /* its own, where an axis of length 1 is shared */
    bool is_shared;  /* one item serves the whole batch */
    const bsv_sweep
        *sweep;          /* if not NULL, a batch holds coefficients or points in place of items */
    bool has_term_sizes; /* it is an inverted sweep, or is built from one */
} bsv_operand;

/* One item of a result, with its shape as stored. */
typedef struct {
    const char *name;
    bsv_type type; /* a failed item has NaN, or −1 in BSV_INT32 */
    bsv_shape shape;
    int place;     /* in the order that callers see; the main results come first */
    bool is_extra; /* it says something about the answer, as rcond does, and is no part of it */
} bsv_result;

typedef struct {
    const bsv_operation *operation;
    bsv_type type;
    bsv_options options;          /* with the defaults filled in */
    const bsv_pattern *pattern;   /* if operand 0 is sparse: its items are the pattern's values */
    const bsv_analysis *analysis; /* of that pattern; methods need it, and definitions do not */
    int operand_count, result_count;
    bsv_operand operands[BSV_MAX_OPERANDS];
    bsv_result results[BSV_MAX_RESULTS];
    int rcond_result, rank_result; /* which of the results they are; 0 for one that is absent */
    double flops;                  /* roughly, for one item: it sizes blocks of work */
} bsv_problem;

/* The arrays of `count` consecutive items, all on the host or all on one GPU. */
typedef struct {
    int64_t count;
    void *operands[BSV_MAX_OPERANDS]; /* solvers only read them */
    void *results[BSV_MAX_RESULTS];
    uint8_t *status;
    float *residual; /* NULL with no_check */
    /* For the retry of one item of a sweep: see bsv_sweep_term_sizes. Else NULL. */
    const void *term_sizes;
} bsv_batch;

/* The same problem on items that have been built. */
bsv_problem bsv_without_sweeps(const bsv_problem *problem);

/* Of what a batch holds for one item. */
int64_t bsv_operand_bytes(const bsv_problem *problem, int operand);
int64_t bsv_result_bytes(const bsv_problem *problem, int result);

/* Of an operand's array for `count` items. */
int64_t bsv_operand_span(const bsv_problem *problem, int operand, int64_t count);

/* Of all the arrays of `count` items. */
int64_t bsv_batch_bytes(const bsv_problem *problem, int64_t count);

/* What each further item adds to that, as shared operands do not grow. */
int64_t bsv_item_bytes(const bsv_problem *problem);

/* The largest accepted |aᵢⱼ − conj(aⱼᵢ)|, as a share of the item's largest entry. */
double bsv_hermitian_tolerance(const bsv_problem *problem);

/* The rcond of each item, or NULL if that is no result. */
void *bsv_batch_rcond(const bsv_problem *problem, const bsv_batch *batch);

/* Whether the results include the rank of each matrix, as those of least squares do. */
static inline bool bsv_has_rank(const bsv_problem *problem) {
    return problem->rank_result > 0;
}

/* Takes the arrays of `count` items from the arena. */
bsv_batch bsv_batch_lay_out(const bsv_problem *problem, int64_t count, bsv_arena *arena);

/* The `count` items of a batch from `first` on. Nothing is copied. */
bsv_batch bsv_batch_slice(const bsv_problem *problem, const bsv_batch *batch, int64_t first,
                          int64_t count);

/* Makes `range` concrete for a sequence of `length`. False if it does not lie inside. */
bool bsv_range_resolve(bsv_range *range, int64_t length);
