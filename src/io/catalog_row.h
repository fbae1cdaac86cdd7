/* Describes one input file as a row of a catalog. */
#pragma once

#include "io/catalog.h"
#include "io/files.h"

/* Puts in `row` the name, path and version of `file`, and its scalar root attributes. In a file of
 * NumPy or MATLAB, the variables that are one real number count as such. */
bsv_code bsv_catalog_add_file(bsv_catalog *catalog, int64_t row, bsv_file *file, bsv_error *error);
