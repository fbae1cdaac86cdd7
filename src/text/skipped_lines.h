/* The lines of a table that are not its rows: titles, comments and empty lines. None is passed over
 * if it could be a row, or if it changes what the rows mean. */
#pragma once

#include "text/table.h"

/* Passes over leading lines that are words and not data. */
bsv_code bsv_skip_titles(bsv_scanner *scanner, bsv_error *error);

/* What a table's skipped lines say about it. */
typedef struct {
    bool has_title;
    int last_title_fields; /* of the title just above the rows */
    bool corner_is_empty;  /* that title has no first field, as above a column of labels */
    int64_t rows, columns; /* that a comment declares, or 0 */
    int64_t type_line;     /* of a comment that declares the rows to be no dense matrix, or 0 */
} bsv_heading;

/* `top` is before the titles, and `body` before the first row, with its separators settled. A list
 * has no fixed number of `columns`, which is then 0. With `is_dense` the user has said that the
 * lines with numbers are the rows, also below a second heading or a line of empty cells. */
bsv_code bsv_check_skipped_lines(bsv_scanner top, const bsv_scanner *body, int64_t columns,
                                 bool is_dense, bsv_heading *heading, bsv_error *error);
