/* Reads a table from a text in any of the supported forms. Error messages name the line, but not
 * the file. */
#pragma once

#include "text/table.h"

/* Reads `document` into `*table`: as Matrix Market if it has that banner, and as a plain table
 * otherwise. `role` says what it should hold. Free the table even after a failure. */
bsv_code bsv_table_parse(const bsv_document *document, bsv_role role,
                         const bsv_text_options *options, bsv_table *table, bsv_error *error);
