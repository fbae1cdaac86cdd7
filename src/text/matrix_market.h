/* NIST's Matrix Market format. A stored triangle is completed to the whole matrix. */
#pragma once

#include "text/table.h"

/* Where the word MatrixMarket of its banner is, or NULL. It may be on any line, or a banner below a
 * title would be a comment, and the size line a row. */
const char *bsv_matrix_market_banner(const bsv_document *document);

bsv_code bsv_matrix_market_parse(const bsv_document *document, const char *banner,
                                 bsv_decimal decimal, bsv_table *table, bsv_error *error);
