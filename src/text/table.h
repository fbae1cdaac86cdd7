/* One matrix or list from a text file. Messages name the line, and not the file. */
#pragma once

#include "text/scanner.h"

/* The most rows, columns or entries. */
enum { BSV_LARGEST_TABLE = 1 << 30 };

typedef struct {
    int64_t rows, columns, count;
    bool is_complex, is_sparse;
    double complex *values; /* row by row, unless it is sparse */
    int64_t *places;        /* of a sparse one: row·columns + column; they may repeat */
} bsv_table;

typedef enum {
    BSV_ROLE_MATRIX,
    BSV_ROLE_SIDES,  /* a matrix, or just as well one column */
    BSV_ROLE_VALUES, /* a list, however it is broken into lines; it comes as one column */
    BSV_ROLE_INDICES /* such a list of whole numbers */
} bsv_role;

/* Matrix Market if it has that banner, and else a plain table. Free it also after a failure. */
bsv_code bsv_table_parse(const bsv_document *document, bsv_role role, bsv_decimal decimal,
                         bsv_table *table, bsv_error *error);
void bsv_table_free(bsv_table *table);

/* For the readers: room for `count` entries. */
bsv_code bsv_table_reserve(bsv_table *table, int64_t count, bsv_error *error);
bsv_code bsv_matrix_market_parse(const bsv_document *document, bsv_decimal decimal,
                                 bsv_table *table, bsv_error *error);
