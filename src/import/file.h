/* One file to import: a text, which is held whole, or a .npy file, which is read in parts. */
#pragma once

#include "text/npy.h"
#include "text/table.h"

typedef struct {
    const char *name;
    bsv_shape shape;
    bsv_type type;
    bool is_npy;
    bsv_table table;
    bsv_npy npy;
    int descriptor;
} bsv_import_file;

/* Messages name the file. Close it, or free the document's text, also after a failure. */
bsv_code bsv_import_file_open(bsv_import_file *file, const char *name, bsv_role role,
                              const bsv_text_options *text, bsv_error *error);
void bsv_import_file_close(bsv_import_file *file);
bsv_code bsv_import_read_document(const char *name, bsv_document *document, bsv_error *error);

/* Gets `count` dense items, row by row. They are the file's items first, first + step, … */
typedef bsv_code (*bsv_item_visitor)(void *context, int64_t first, int64_t step, int64_t count,
                                     const double complex *items, bsv_error *error);

/* Takes the first `batch_rank` axes for the batch's. */
bsv_code bsv_import_file_visit(const bsv_import_file *file, int batch_rank, bsv_item_visitor visit,
                               void *context, bsv_error *error);
