/* Describes the arrays of a file for `inspect`, as an operation would read them. */
#pragma once

#include <complex.h>

#include "io/request.h"

/* The description of one array. Its pointers are valid only during the visit. */
typedef struct {
    const char *path;
    const char *fault;        /* why it cannot be read, or NULL; with a fault the rest is not set */
    const char *column_major; /* the name of the program that wrote it by columns, or NULL */
    bool by_columns;          /* it is read as column-major, by its writer's marks or by --order */
    bsv_type type;
    bsv_shape stored, batch; /* for a sparse array or a sweep, `stored` is the dense shape */
    /* The size of an item as its user sees it. An array without matrix axes is one column. */
    int64_t rows, columns;
    const bsv_pattern *pattern; /* NULL if the array is dense */
    int64_t terms;              /* of a sweep, else 0 */
    bool lacks_points;          /* it is a sweep that needs --grid */
    const char *storage;        /* how it is stored, such as "chunked" */
    const char *ambiguity;      /* why an operation would refuse it without a flag, or NULL */
    bool may_be_unwritten;
    /* The item that was asked for, row by row or in the order of the pattern. It is NULL if none
     * was asked for, or if the array has no such item. */
    const double complex *item;
} bsv_surveyed;

/* Which arrays to describe, and the function that receives each description. */
typedef struct {
    bsv_input_request input; /* its first operand is the one array to visit, or NULL for all */
    int64_t item;            /* the index of an item to read from each array, or -1 for none */
    bsv_code (*visit)(void *context, const bsv_surveyed *array, bsv_error *error);
    void *context;
} bsv_survey;

/* Calls survey->visit for each array. An array that cannot be read is visited with its fault,
 * unless it was asked for by name, in which case the survey fails. */
bsv_code bsv_survey_file(const bsv_survey *survey, bsv_error *error);

/* Returns the name of the file from which `import` took the items of `operand` ("A" or "b") at this
 * index of the first batch axis. The caller frees the name. Returns NULL if none is recorded. */
char *bsv_imported_source(const char *file, const char *operand, int64_t first_axis_index);
