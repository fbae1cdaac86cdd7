/* One matrix or list from a text file. Messages name the line, and not the file. */
#pragma once

#include "text/separators.h"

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
    BSV_ROLE_POINTS, /* one in each line; below a line with their count, each may have a weight */
    BSV_ROLE_VALUES, /* a list, however it is broken into lines; it comes as one column */
    BSV_ROLE_INDICES /* such a list of whole numbers */
} bsv_role;

static inline bool bsv_role_is_list(bsv_role role) {
    return role >= BSV_ROLE_VALUES;
}

typedef enum { BSV_TABLE_AUTO, BSV_TABLE_DENSE, BSV_TABLE_TRIPLETS } bsv_table_kind;

/* What the user says of a text that can mean two things. Zero is the default of every member. */
typedef struct {
    bsv_decimal decimal;
    bsv_table_kind kind; /* only a matrix can be triplets */
    bool skips_rows;     /* that count is given, be it 0 */
    int64_t skipped_rows;
    int64_t columns; /* of a sparse matrix, if more than its indices show */
} bsv_text_options;

void bsv_table_free(bsv_table *table);

/* For the readers: room for `count` entries. */
bsv_code bsv_table_reserve(bsv_table *table, int64_t count, bsv_error *error);

/* Each row takes memory, so a large sparse matrix must have `entries` to match. */
bool bsv_is_absurd_size(const bsv_table *table, int64_t entries);
