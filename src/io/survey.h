/* For `inspect`: the arrays of a file, as an operation would read them. */
#pragma once

#include <complex.h>

#include "io/request.h"

typedef struct {
    const char *path;
    const char *fault;        /* why it cannot be read; then the rest is not set */
    const char *column_major; /* the name of its writer if that is column-major, or NULL */
    bool by_columns;
    bsv_type type;
    bsv_shape stored, batch; /* for a sparse one or a sweep, `stored` is that of its dense form */
    int64_t rows,
        columns; /* of an item, as its user sees it; one without matrix axes is a column */
    const bsv_pattern *pattern;
    int64_t terms; /* of a sweep, else 0 */
    const char *storage;
    const char *doubt; /* why an operation would refuse it without a flag, or NULL */
    bool may_be_unwritten;
    /* The item that was asked for, row by row or in the pattern's order; NULL if it has none such.
     */
    const double complex *item;
} bsv_surveyed;

typedef struct {
    bsv_input_request input; /* its first operand is the one array to visit, or NULL for all */
    int64_t item;            /* or -1 */
    bsv_code (*visit)(void *context, const bsv_surveyed *array, bsv_error *error);
    void *context;
} bsv_survey;

bsv_code bsv_survey_file(const bsv_survey *survey, bsv_error *error);

/* The file that an import took this item of "A" or "b" from, to free; NULL if none is recorded. */
char *bsv_imported_source(const char *file, const char *operand, int64_t first_axis_index);
