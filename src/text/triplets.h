/* Tables of triplets, which list a sparse matrix. Each line has a row, a column and a value, and a
 * complex value may be written as two numbers. */
#pragma once

#include "text/table_ambiguity.h"

/* Makes the matrix `*sparse` from a table of triplets. Indices count from 0 if any is 0, and from 1
 * otherwise. The matrix is just large enough for its indices, unless the comments or the options
 * give a larger size. */
bsv_code bsv_triplets_convert(const bsv_read_table *read, bsv_table *sparse, bsv_error *error);
