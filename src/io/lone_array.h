/* One dense array or sparse matrix of a file, apart from any problem, as `import` reads it. */
#pragma once

#include <complex.h>

#include "io/request.h"

typedef struct bsv_lone_array bsv_lone_array;

/* What an open array is. */
typedef struct {
    bsv_shape shape; /* as it is stored; for a sparse matrix, its rows and columns */
    bsv_type type;
    bool by_columns;
    const bsv_pattern *pattern; /* NULL if it is dense */
} bsv_lone_form;

/* Opens the first operand of `request`, whose default is `name` or else the file's only array, and
 * fills `*form`. It refuses a sweep or a sparse batch. Close `*array` even after a failure. */
bsv_code bsv_lone_array_open(const bsv_input_request *request, const char *name,
                             bsv_lone_array **array, bsv_lone_form *form, bsv_error *error);

/* Closes and frees an array, which may be NULL. */
void bsv_lone_array_close(bsv_lone_array *array);

/* Reads `count` numbers of a dense array in its own type, from the flat index `first` on. */
bsv_code bsv_lone_array_read(const bsv_lone_array *array, int64_t first, int64_t count,
                             void *numbers, bsv_error *error);

/* Writes to `values` those of a sparse matrix, in the order of its pattern. */
bsv_code bsv_lone_array_read_sparse(const bsv_lone_array *array, double complex *values,
                                    bsv_error *error);
