/* The operands of a job, and the problem that they pose. */
#pragma once

#include "core/operation.h"
#include "io/files.h"
#include "io/request.h"

/* An operand as it was found. The strings belong to the input. */
typedef struct {
    const char *file, *path;
    const char *column_major; /* the name of its writer if that is column-major, or NULL */
    bool guessed;
    bool may_be_unwritten; /* some of it shows as never written, or would by its fill value */
    bool is_decoded;       /* attributes or a fill value change some of its stored numbers */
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

/* Every file that the input depends on: those with its numbers, and those on the way to them. */
const bsv_files *bsv_input_files(const bsv_input *input);

/* Blocks of a multiple of this many items do not split the file's chunks. */
int64_t bsv_input_granule(const bsv_input *input);

/* The scratch that a read of `count` items needs, to change their type or order. */
int64_t bsv_input_scratch_bytes(const bsv_input *input, int64_t count);

/* Fills the operands of `batch` with the items from `first` on. Threads may do so at once. */
bsv_code bsv_input_read(const bsv_input *input, int64_t first, const bsv_batch *batch,
                        void *scratch, bsv_error *error);

/* One operand of one item, as complex128. */
bsv_code bsv_input_read_matrix(const bsv_input *input, int operand, int64_t item, void *values,
                               bsv_error *error);
