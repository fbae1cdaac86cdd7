/* All the arrays that a job takes from one input file, and from any files that its options name. */
#pragma once

#include "io/source.h"

/* It starts as zeros. */
typedef struct {
    bsv_resolver resolver;
    bsv_source sources[BSV_MAX_INPUTS];
    bsv_file *file;                  /* the input file; NULL if no array is taken from it */
    int64_t *rows;                   /* what --rows lists */
    char marked_sizes[PATH_MAX + 8]; /* the place of the sizes that A is marked to have */
    bsv_problem problem;             /* it says which inputs there are, and is not defined yet */
} bsv_source_set;

/* Finds and opens the arrays that `request` names, with `file` as the input file. Close the set
 * even after a failure. */
bsv_code bsv_source_set_open(bsv_source_set *set, const char *file,
                             const bsv_input_request *request, const bsv_operation *operation,
                             const bsv_options *options, bsv_error *error);

/* Releases all that the set holds, and sets it to zeros. */
void bsv_source_set_close(bsv_source_set *set);
