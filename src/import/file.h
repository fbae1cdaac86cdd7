/* One file to import: a text, which is held whole, or an array of NumPy or MATLAB. */
#pragma once

#include "import/request.h"
#include "io/lone_array.h"

/* An open file. It has `array` if it is a dense array, and `table` otherwise. */
typedef struct {
    const char *name;
    bsv_shape shape;
    bsv_type type;
    bool is_array;
    bool by_columns; /* the last two axes of its shape are columns and rows, if they are a matrix */
    bsv_table table;
    bsv_lone_array *array;
} bsv_import_file;

/* Opens `name`, which is a FILE or a FILE:NAME, as `*file`. It parses all of a text or a sparse
 * matrix, and only the header of an array. `role` and `request` say how to read it. Error messages
 * name the file. Close it even after a failure. */
bsv_code bsv_import_file_open(bsv_import_file *file, const char *name, bsv_role role,
                              const bsv_import_request *request, bsv_error *error);

/* Closes the file and frees its table. A file of zeros may be closed. */
void bsv_import_file_close(bsv_import_file *file);

/* Writes to `file` the FILE of a `name` as bsv_import_file_open takes it. */
void bsv_import_file_of(const char *name, char file[PATH_MAX]);

/* Receives `count` dense items, each row by row, from the index `first` of the file's flattened
 * batch on. */
typedef bsv_code (*bsv_item_visitor)(void *context, int64_t first, int64_t count,
                                     const double complex *items, bsv_error *error);

/* Passes all items of the file to `visit`, several at a time, with `context`. The first
 * `batch_rank` axes of an array are batch axes. A table is one item, and is expanded if it is
 * sparse. */
bsv_code bsv_import_file_visit(const bsv_import_file *file, int batch_rank, bsv_item_visitor visit,
                               void *context, bsv_error *error);
