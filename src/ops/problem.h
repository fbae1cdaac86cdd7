/* A problem is what all items of a batch share: the operation, type, sizes and options. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"
#include "ops/options.h"

enum { BSV_MAX_OPERANDS = 2, BSV_MAX_RESULTS = 3 };

typedef struct bsv_operation bsv_operation;

/* One item of an operand. Rows and columns are the user's, whatever the storage order. */
typedef struct {
    int64_t rows, columns;
    int64_t elements;
} bsv_operand;

/* One item of a result, with its shape as stored. */
typedef struct {
    const char *name;
    bsv_type type;
    bsv_shape shape;
} bsv_result;

typedef struct {
    const bsv_operation *operation;
    bsv_type type;
    bsv_options options; /* with the defaults filled in */
    int operand_count, result_count;
    bsv_operand operands[BSV_MAX_OPERANDS];
    bsv_result results[BSV_MAX_RESULTS];
    double flops; /* roughly, for one item: it sizes blocks of work */
} bsv_problem;

/* The arrays of `count` consecutive items, all on the host or all on one GPU. */
typedef struct {
    int64_t count;
    void *operands[BSV_MAX_OPERANDS]; /* solvers only read them */
    void *results[BSV_MAX_RESULTS];
    uint8_t *status;
    float *residual; /* NULL with no_check */
} bsv_batch;

int64_t bsv_operand_bytes(const bsv_problem *problem, int operand);
int64_t bsv_result_bytes(const bsv_problem *problem, int result);

/* Of all the arrays of one item. */
int64_t bsv_item_bytes(const bsv_problem *problem);

/* The largest accepted |aᵢⱼ − conj(aⱼᵢ)|, as a share of the item's largest entry. */
double bsv_hermitian_tolerance(const bsv_problem *problem);

bsv_batch bsv_batch_carve(const bsv_problem *problem, int64_t count, bsv_arena *arena);
bsv_batch bsv_batch_slice(const bsv_problem *problem, const bsv_batch *batch, int64_t first,
                          int64_t count);

/* Makes `range` concrete for a sequence of `length`. False if it does not lie inside. */
bool bsv_range_resolve(bsv_range *range, int64_t length);
