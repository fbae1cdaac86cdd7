/* The operands of a job, and the problem that they pose. */
#pragma once

#include "ops/operation.h"

typedef enum { BSV_ORDER_AUTO, BSV_ORDER_ROW, BSV_ORDER_COLUMN } bsv_order;
typedef enum { BSV_PRECISION_OF_INPUT, BSV_PRECISION_SINGLE, BSV_PRECISION_DOUBLE } bsv_precision;

typedef struct {
    const char *file;
    const char *operands[BSV_MAX_OPERANDS]; /* PATH, FILE:PATH, or NULL for the default */
    bsv_order order;
    bsv_precision precision;
} bsv_input_request;

/* An operand as it was found. The strings belong to the input. */
typedef struct {
    const char *file, *path;
    const char *column_major; /* the name of its writer if that is column-major, or NULL */
    bool guessed;
    bsv_type type;
    bsv_shape shape;            /* of a sparse one, that of its dense form */
    const bsv_pattern *pattern; /* NULL if it is dense */
} bsv_operand_source;

typedef struct bsv_input bsv_input;

/* Close the input also after a failure. */
bsv_code bsv_input_open(const bsv_input_request *request, const bsv_operation *operation,
                        const bsv_options *options, bsv_input **input, bsv_error *error);
void bsv_input_close(bsv_input *input);

const bsv_problem *bsv_input_problem(const bsv_input *input);
const bsv_shape *bsv_input_batch_shape(const bsv_input *input);
bsv_operand_source bsv_input_source(const bsv_input *input, int operand);

/* In turn from index 0, every file that holds some of the input; NULL after the last. */
const char *bsv_input_file(const bsv_input *input, int index);

/* In turn from index 0, what the user should know about how the input was read; then NULL. */
const char *bsv_input_warning(const bsv_input *input, int index);

/* Blocks of a multiple of this many items do not split the file's chunks. */
int64_t bsv_input_granule(const bsv_input *input);

/* The scratch that a read of `count` items needs, to change their type or order. */
int64_t bsv_input_scratch_bytes(const bsv_input *input, int64_t count);

/* Fills the operands of `batch` with the items from `first` on. Threads may do so at once. */
bsv_code bsv_input_read(const bsv_input *input, int64_t first, const bsv_batch *batch,
                        void *scratch, bsv_error *error);

/* The first operand of one item, as complex128. */
bsv_code bsv_input_read_matrix(const bsv_input *input, int64_t item, void *values,
                               bsv_error *error);
