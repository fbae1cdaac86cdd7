/* The files of one operand. A first pass, the survey, finds the shape and type that they make
 * together, and a second pass writes their items. */
#pragma once

#include "core/problem.h"
#include "import/file.h"
#include "import/import.h"
#include "io/output.h"

typedef struct bsv_import_operand bsv_import_operand;

/* The caller sets `files`, `role`, `request` and `a`, and bsv_import_survey fills in the rest. */
struct bsv_import_operand {
    bsv_file_list files;
    bsv_role role;
    const bsv_import_request *request;
    const bsv_import_operand *a; /* for right-hand sides: their matrices, already surveyed */

    bsv_shape batch, item;  /* the second has the most rows and columns of any file */
    bsv_matrix_size *sizes; /* of the items of each file */
    bool is_padded;         /* those differ */
    int file_batch_rank;    /* the most batch axes of any file; 0 if each file is one item */
    int32_t *lengths;       /* each file's length along the first batch axis */
    bool is_complex, is_double;
    int64_t rows;   /* of one matrix, even if an item is only a list of its values */
    bool is_sparse; /* the operand is a matrix, and all its files are sparse */
    bool has_sparse_file;
    int64_t place_count, *places; /* the union of their patterns, as sorted row·columns + column */
};

/* Opens each file in turn, checks that their shapes agree, and fills in the operand. Free it even
 * after a failure. */
bsv_code bsv_import_survey(bsv_import_operand *operand, bsv_error *error);

/* Frees what the survey has allocated. */
void bsv_import_operand_free(bsv_import_operand *operand);

/* Reads the files of a surveyed operand again, and writes their items as `type` to the dataset with
 * the index `dataset`. Fails if a file no longer matches the survey. */
bsv_code bsv_import_write_items(const bsv_import_operand *operand, const bsv_output *output,
                                int dataset, bsv_type type, bsv_error *error);

/* Where bsv_import_store writes: a dataset of the output, and the type of its numbers. */
typedef struct {
    const bsv_output *output;
    int dataset;
    bsv_type type;
    int64_t elements, first; /* the numbers in an item, and the index of the file's first item */
} bsv_import_target;

/* A bsv_item_visitor that converts the items and writes them. `context` is a bsv_import_target. */
bsv_code bsv_import_store(void *context, int64_t first, int64_t count, const double complex *items,
                          bsv_error *error);
