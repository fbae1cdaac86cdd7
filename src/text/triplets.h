/* Tables that list a sparse matrix: a row, a column and a value, or its two parts, in each line. */
#pragma once

#include "text/table_ambiguity.h"

/* Makes `sparse` from the table as it was read. Indices count from 0 if any is 0, and else from 1.
 * The matrix is as large as they are, or as its comments or the options say. */
bsv_code bsv_triplets_convert(const bsv_read_table *read, bsv_table *sparse, bsv_error *error);
