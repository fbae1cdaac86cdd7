/* A matrix or list that was read from a text file, and the options for reading one. */
#pragma once

#include "text/separators.h"

/* The largest number of rows, columns or entries that a table may have. */
enum { BSV_LARGEST_TABLE = 1 << 30 };

/* A dense or sparse matrix with `count` stored values. All zeros is the empty table. */
typedef struct {
    int64_t rows, columns, count;
    bool is_complex, is_sparse;
    double complex *values; /* row by row, unless it is sparse */
    int64_t *places;        /* if sparse, row·columns + column of each value; may repeat */
} bsv_table;

/* What a file is expected to hold. */
typedef enum {
    BSV_ROLE_MATRIX,
    BSV_ROLE_RHS, /* right-hand sides: a matrix or one column */
    /* A k-point in each line; below a line with their count, a weight may follow. */
    BSV_ROLE_POINTS,
    BSV_ROLE_VALUES, /* a list, however it is broken into lines; read as one column */
    BSV_ROLE_INDICES /* a list like BSV_ROLE_VALUES, of whole numbers */
} bsv_role;

/* Whether the role is a list, whose line breaks mean nothing. */
static inline bool bsv_role_is_list(bsv_role role) {
    return role >= BSV_ROLE_VALUES;
}

/* Whether a line is a matrix's row, or one entry with its indices, as --table gives it. */
typedef enum { BSV_TABLE_AUTO, BSV_TABLE_DENSE, BSV_TABLE_TRIPLETS } bsv_table_kind;

/* What the user says about an ambiguous text. Zero is the default of every member. */
typedef struct {
    bsv_decimal decimal;
    bsv_table_kind kind; /* only a matrix can be triplets */
    bool skips_rows;     /* --skip-rows was given, even if as 0 */
    int64_t skipped_rows;
    int64_t columns; /* of a sparse matrix, if more than its indices show */
} bsv_text_options;

/* Frees the table's arrays, and leaves it empty. */
void bsv_table_free(bsv_table *table);

/* Makes room for `count` entries, for use by the parsers. A dense table keeps its values and may be
 * grown again, but a sparse one may be reserved only once. */
bsv_code bsv_table_reserve(bsv_table *table, int64_t count, bsv_error *error);

/* Whether a sparse table has far too many rows or columns for its number of `entries`. Each row
 * takes memory even if it is empty, so such a size is refused. */
bool bsv_is_absurd_size(const bsv_table *table, int64_t entries);
