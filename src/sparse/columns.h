/* The entries of a square matrix, listed by columns, whether it is sparse or dense. */
#pragma once

#include "sparse/pattern.h"

/* The structure of an n×n matrix whose entries are listed column after column. */
typedef struct {
    int32_t n;
    const bsv_pattern *pattern; /* NULL if the matrix is dense */
} bsv_columns;

/* Returns where column j starts in the list of entries. For j = n it returns the list's length. */
static inline int64_t bsv_column_start(bsv_columns matrix, int32_t j) {
    return matrix.pattern ? matrix.pattern->column_start[j] : (int64_t)j * matrix.n;
}

/* Returns the row of the entry that has the index `at` in the list, and is in column j. */
static inline int32_t bsv_row_at(bsv_columns matrix, int32_t j, int64_t at) {
    return matrix.pattern ? matrix.pattern->row[at] : (int32_t)(at - (int64_t)j * matrix.n);
}

/* Returns the index of the entry (i, i) in the list. A pattern must be symmetric, and have it. */
static inline int64_t bsv_diagonal_at(bsv_columns matrix, int32_t i) {
    return matrix.pattern ? bsv_pattern_find(matrix.pattern, i, i) : i + (int64_t)i * matrix.n;
}
