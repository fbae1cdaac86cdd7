/* Reads NIST's Matrix Market format (Boisvert, Pozo and Remington, "The Matrix Market Exchange
 * Formats: Initial Design", 1996). A stored triangle is completed to the whole matrix. */
#pragma once

#include "text/table.h"

/* Returns the place of the word MatrixMarket in the document's banner, or NULL if it has no banner.
 * Every line is searched, because a banner below a title would otherwise be read as a comment, and
 * the size line as a row. */
const char *bsv_matrix_market_banner(const bsv_document *document);

/* Reads the matrix into `*table`, which starts as zeros. `banner` is the result of
 * bsv_matrix_market_banner, and `decimal` is the user's choice of decimal mark. */
bsv_code bsv_matrix_market_parse(const bsv_document *document, const char *banner,
                                 bsv_decimal decimal, bsv_table *table, bsv_error *error);
