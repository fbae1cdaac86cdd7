/* One file to import: a text, which is held whole, or a .npy file, which is read in parts. */
#pragma once

#include "text/npy.h"
#include "text/table.h"

/* An open file. It has `npy` if `is_npy` is set, and `table` otherwise. */
typedef struct {
    const char *name;
    bsv_shape shape;
    bsv_type type;
    bool is_npy;
    bsv_table table;
    bsv_npy npy;
    int descriptor;
} bsv_import_file;

/* Opens the file `name` as `*file`, and parses all of a text or the header of a .npy file. `role`
 * and `text` say how to read a text. Error messages name the file. Close it even after a
 * failure. */
bsv_code bsv_import_file_open(bsv_import_file *file, const char *name, bsv_role role,
                              const bsv_text_options *text, bsv_error *error);

/* Closes the file and frees its table. */
void bsv_import_file_close(bsv_import_file *file);

/* Reads the whole text file `name` into `*document`. Free document->text even after a failure. */
bsv_code bsv_import_read_document(const char *name, bsv_document *document, bsv_error *error);

/* Receives `count` dense items, each row by row. Their indices in the file's flattened batch are
 * first, first + step, first + 2·step, … */
typedef bsv_code (*bsv_item_visitor)(void *context, int64_t first, int64_t step, int64_t count,
                                     const double complex *items, bsv_error *error);

/* Passes all items of the file to `visit`, several at a time, with `context`. The first
 * `batch_rank` axes of a .npy file are batch axes. A text is one item, and is expanded if it is
 * sparse. */
bsv_code bsv_import_file_visit(const bsv_import_file *file, int batch_rank, bsv_item_visitor visit,
                               void *context, bsv_error *error);
