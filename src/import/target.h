/* The file that an import writes. */
#pragma once

#include "import/request.h"
#include "io/output.h"

/* Adds a dataset with its own batch axes, which may be none, and returns its number. */
int bsv_import_add(bsv_layout *layout, const char *name, bsv_content content, bsv_type type,
                   bsv_shape batch, bsv_shape item);

bsv_type bsv_import_type(const bsv_import_request *request, bool is_complex, bool is_double);

bsv_code bsv_import_create(const bsv_import_request *request, const bsv_layout *layout,
                           bsv_output *output, bsv_error *error);

/* Each lays out, creates and fills the output for one kind of request. */
bsv_code bsv_import_matrices(const bsv_import_request *request, bsv_imported *imported,
                             bsv_output *output, bsv_error *error);
bsv_code bsv_import_wannier(const bsv_import_request *request, bsv_imported *imported,
                            bsv_output *output, bsv_error *error);
