/* Reads a text in any of the forms of a table. Messages name the line, and not the file. */
#pragma once

#include "text/table.h"

/* Matrix Market if it has that banner, and else a plain table. Free it also after a failure. */
bsv_code bsv_table_parse(const bsv_document *document, bsv_role role,
                         const bsv_text_options *options, bsv_table *table, bsv_error *error);
