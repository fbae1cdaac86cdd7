/* A *part* is an output that goes into a merged one. It has either a range of items, or whole
 * files. The output of one file is described as if it were that of a campaign of that file. */
#pragma once

#include <jansson.h>

#include "run/census.h"

typedef struct {
    bsv_result_file *file;
    json_t *options; /* as a run on the whole would record them */
    bsv_range items; /* given, if it is a range */
    bsv_catalog catalog;
    bsv_shape input_batch, batch; /* of its whole input, and of its results */
    bool has_first_axis;          /* its file stores that axis of `batch` */
    bool shares_sums;             /* it has some terms of sums to which other parts add */
    bsv_census census;
} bsv_part;

/* Opens the finished output `name`. `joins` says whether a single file counts as joined. Close the
 * part even after a failure. */
bsv_code bsv_part_open(bsv_part *part, const char *name, bool joins, bsv_error *error);

/* Releases what the part holds, and sets it to zeros. */
void bsv_part_close(bsv_part *part);

/* Other results, to be compared with those of a part. */
typedef struct {
    const char *name, *operation; /* the first is for messages */
    json_t *options;
    const bsv_layout *layout; /* which is not for MATLAB */
    const bsv_shape *input_batch;
} bsv_part_form;

/* Refuses results that cannot be merged with the part. */
bsv_code bsv_part_compare(const bsv_part *part, const bsv_part_form *other, bsv_error *error);

/* Does so for their operation alone. */
bsv_code bsv_part_compare_operation(const bsv_part *part, const char *other_name,
                                    const char *operation, bsv_error *error);

/* Whether the part's sums are means, and whether its options have `name`. */
bool bsv_part_has_means(const bsv_part *part);
bool bsv_part_has_option(const bsv_part *part, const char *name);
