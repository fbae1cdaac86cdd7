/* Describes one input file as a row of a catalog. */
#pragma once

#include "io/catalog.h"
#include "io/source_set.h"

/* Puts in `row` the name, path, version and sample of the input file of `set`, and its scalar root
 * attributes. In a file of NumPy or MATLAB, the variables that are one real number count as such.
 */
bsv_code bsv_catalog_add_file(bsv_catalog *catalog, int64_t row, const bsv_source_set *set,
                              bsv_error *error);
