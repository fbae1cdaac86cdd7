/* The files of one operand: what they add up to, and writing their items. */
#pragma once

#include "import/file.h"
#include "import/import.h"
#include "io/output.h"

typedef struct bsv_import_operand bsv_import_operand;
struct bsv_import_operand {
    bsv_file_list files;
    bsv_role role;
    const bsv_text_options *text;
    const bsv_import_operand *a; /* for right-hand sides: their matrices, already surveyed */

    bsv_shape batch, item;
    int file_batch_rank; /* 0 where a file is one item */
    int32_t *lengths;    /* of each file, along the first batch axis */
    bool is_complex, is_double;
    int64_t rows;   /* of a matrix, also where an item is a list of its values */
    bool is_sparse; /* all files list coordinates, whose union is `places` */
    bool has_sparse_file;
    int64_t place_count, *places;
};

/* For an operand with its first four members set. Free it also after a failure. */
bsv_code bsv_import_survey(bsv_import_operand *operand, bsv_error *error);
void bsv_import_operand_free(bsv_import_operand *operand);

bsv_code bsv_import_write_items(const bsv_import_operand *operand, const bsv_output *output,
                                int dataset, bsv_type type, bsv_error *error);

/* Where a bsv_item_visitor, which is bsv_import_store, puts items of `elements` numbers. */
typedef struct {
    const bsv_output *output;
    int dataset;
    bsv_type type;
    int64_t elements, first;
} bsv_import_target;

bsv_code bsv_import_store(void *context, int64_t first, int64_t step, int64_t count,
                          const double complex *items, bsv_error *error);
