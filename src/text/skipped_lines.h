/* Checks the lines of a table that are not its rows: titles, comments and empty lines. A text is
 * refused if such a line could be a row, or if it changes what the rows mean. */
#pragma once

#include "text/table.h"

/* Moves the scanner past the titles, which are the leading lines that begin with a word. Refuses
 * such a line if it could be a row. */
bsv_code bsv_skip_titles(bsv_scanner *scanner, bsv_error *error);

/* What a table's skipped lines say about it. */
typedef struct {
    bool has_title;
    int last_title_fields; /* of the title just above the rows */
    bool corner_is_empty;  /* the last title has no first field, as above row labels */
    int64_t rows, columns; /* the size that comments declare, or 0 */
    int64_t type_line;     /* the line that declares a type other than dense, or 0 */
} bsv_heading;

/* Checks every skipped line, and fills `*heading`. `top` stands before the titles. `body` stands
 * before the first row, and has its separators settled. `columns` is the length of a row, or 0 for
 * a list, whose lines may differ in length. `is_dense` means that the user has declared every line
 * with numbers to be a row, even below a second heading or a line of empty cells. */
bsv_code bsv_check_skipped_lines(bsv_scanner top, const bsv_scanner *body, int64_t columns,
                                 bool is_dense, bsv_heading *heading, bsv_error *error);
