/* The file that an import writes. */
#pragma once

#include "import/request.h"
#include "io/output.h"

/* Adds a dataset to `layout`, and returns its index. Its shape is its own `batch`, which may have
 * no axes, followed by `item`. `type` matters only for BSV_NUMBERS. */
int bsv_import_add(bsv_layout *layout, const char *name, bsv_content content, bsv_type type,
                   bsv_shape batch, bsv_shape item);

/* Returns the type to store numbers in. `is_complex` and `is_double` describe the numbers as read,
 * and --precision overrides `is_double`. */
bsv_type bsv_import_type(const bsv_import_request *request, bool is_complex, bool is_double);

/* Checks that the output can be written, and creates it with the datasets of `layout` and the
 * attributes `version` and `command`. */
bsv_code bsv_import_create(const bsv_import_request *request, const bsv_layout *layout,
                           bsv_output *output, bsv_error *error);

/* Imports A, dense or sparse, and any b. It creates and fills `output`, which the caller has named
 * and will publish, and describes it in `*imported`. */
bsv_code bsv_import_matrices(const bsv_import_request *request, bsv_imported *imported,
                             bsv_output *output, bsv_error *error);

/* Imports a Wannier90 model as a sweep. `imported` and `output` are as for bsv_import_matrices. */
bsv_code bsv_import_wannier(const bsv_import_request *request, bsv_imported *imported,
                            bsv_output *output, bsv_error *error);
