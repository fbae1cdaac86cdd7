/* Plain tables whose rows may not be those of a dense matrix. Each refusal names the flag that
 * settles it. The rules look at the numbers and at how they are written, and at no program's name.
 */
#pragma once

#include "text/skipped_lines.h"

/* A table that has been read as it stands. */
typedef struct {
    const bsv_table *table;
    bsv_scanner body; /* before its first row */
    bsv_heading heading;
    bsv_role role;
    const bsv_text_options *options;
} bsv_read_table;

/* Before the rows are read: those with cells that are empty or are labels. */
bsv_code bsv_refuse_odd_cells(bsv_scanner body, bsv_error *error);
bsv_code bsv_refuse_row_label(const bsv_scanner *line, bsv_error *error);

/* A first row that is a heading, a first column of labels, and lists of entries. */
bsv_code bsv_refuse_other_meanings(const bsv_read_table *read, bsv_error *error);

/* The first two of those, in a table that is known to list entries. */
bsv_code bsv_refuse_labelled_triplets(const bsv_read_table *read, bsv_error *error);
