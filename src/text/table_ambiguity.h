/* Refuses plain tables that are ambiguous, because their rows may not be those of a dense matrix.
 * Each message says how to settle that. The rules look only at the numbers and at how they are
 * written, and never for the name of a program. */
#pragma once

#include "text/skipped_lines.h"

/* A table that has been read as if it were dense, with what is known of its text. */
typedef struct {
    const bsv_table *table;
    bsv_scanner body; /* it stands before the table's first row */
    bsv_heading heading;
    bsv_role role;
    const bsv_text_options *options;
} bsv_read_table;

/* Refuses a table with tabs between its cells if its rows leave different cells empty. `body`
 * stands before the first row. */
bsv_code bsv_refuse_odd_cells(bsv_scanner body, bsv_error *error);

/* Refuses a line if only its first field is quoted and that is an integer, as R writes row
 * labels. */
bsv_code bsv_refuse_row_label(const bsv_scanner *line, bsv_error *error);

/* Refuses a table whose comments declare another type or size, whose first row may be a heading,
 * whose first column may be row labels, or which may list the entries of a sparse matrix. */
bsv_code bsv_refuse_other_meanings(const bsv_read_table *read, bsv_error *error);

/* Refuses a table of triplets whose first row may be a heading, or whose first column may be row
 * labels. */
bsv_code bsv_refuse_labelled_triplets(const bsv_read_table *read, bsv_error *error);
