/* The operands of a job, and the problem that they pose. */
#pragma once

#include "core/operation.h"
#include "io/campaign.h"
#include "io/files.h"

/* Where an operand was found, and how it is stored. The strings belong to the input. */
typedef struct {
    const char *file, *path;
    /* In a campaign, `file` is the pattern or list for an array that is in each file. Its labels
     * are those of the first file, and `shape` has further axes before the stored ones. */
    bool is_in_each_file;
    bool names_file; /* it was given as FILE:PATH */
    const char *labelled_file;
    int added_axes;
    const char *column_major; /* the name of the program that wrote it by columns, or NULL */
    bool guessed;          /* it lacks the default name, and was taken as the file's only matrix */
    bool may_be_unwritten; /* parts were never written, or its fill value may mark such parts */
    bool is_decoded;       /* attributes or a fill value change some of its stored numbers */
    bsv_type type;
    bsv_shape shape;            /* for a sparse operand or a sweep, the shape of its dense form */
    const bsv_pattern *pattern; /* NULL if it is dense */
} bsv_operand_source;

typedef struct bsv_input bsv_input;

/* Finds and opens the operands that `request` names, and defines the problem from them, `operation`
 * and `options`. Close `*input` even after a failure. */
bsv_code bsv_input_open(const bsv_input_request *request, const bsv_operation *operation,
                        const bsv_options *options, bsv_input **input, bsv_error *error);

/* Closes and frees an input, which may be NULL. */
void bsv_input_close(bsv_input *input);

/* Returns the problem, which belongs to the input. */
const bsv_problem *bsv_input_problem(const bsv_input *input);

/* Returns the shape of the batch, after the operands are broadcast against each other. */
const bsv_shape *bsv_input_batch_shape(const bsv_input *input);

/* Describes the input with the index `operand`, where A is 0. */
bsv_operand_source bsv_input_source(const bsv_input *input, int operand);

/* Returns the campaign of an input of many files, or else NULL. */
const bsv_campaign *bsv_input_campaign(const bsv_input *input);

/* Gives `catalog` a row for the file of an input that is no campaign. */
bsv_code bsv_input_describe_file(const bsv_input *input, bsv_catalog *catalog, bsv_error *error);

/* Returns every file that the input depends on: those that hold its numbers, and those whose links
 * lead to them. Of a campaign, these are only the ones for its first file. */
const bsv_files *bsv_input_files(const bsv_input *input);

/* Returns the number of items in one row of the file's chunks, or 1 if it is not chunked. Blocks of
 * a multiple of this many items do not split chunks. */
int64_t bsv_input_granule(const bsv_input *input);

/* Returns the bytes of scratch that a read of `count` items needs, to change their type or
 * order. */
int64_t bsv_input_scratch_bytes(const bsv_input *input, int64_t count);

/* Fills the operands of `batch` with batch->count items, starting at the item `first`. `scratch`
 * has bsv_input_scratch_bytes bytes. Several threads may read at once, each with its own
 * scratch. */
bsv_code bsv_input_read(const bsv_input *input, int64_t first, const bsv_batch *batch,
                        void *scratch, bsv_error *error);

/* Gives `batch` only the mask and the sizes of those items, in new `*memory`, which the caller
 * frees even after a failure. */
bsv_code bsv_input_read_grouping(const bsv_input *input, int64_t first, bsv_batch *batch,
                                 void **memory, bsv_error *error);

/* The memory into which bsv_input_read can read one item. */
typedef struct {
    void *scratch; /* the start of all of it, to be released with free */
    bsv_batch item;
} bsv_item_room;

/* Allocates that memory. Release it even after a failure. */
bsv_code bsv_item_room_make(const bsv_input *input, bsv_item_room *room, bsv_error *error);

/* Reads one operand of the item with the index `item` into `values`, as complex128. No stage is
 * applied to it. */
bsv_code bsv_input_read_matrix(const bsv_input *input, int operand, int64_t item, void *values,
                               bsv_error *error);
