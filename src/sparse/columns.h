/* The entries of a square matrix, listed by columns, whether it is sparse or dense. */
#pragma once

#include "sparse/pattern.h"

typedef struct {
    int32_t n;
    const bsv_pattern *pattern; /* NULL if it is dense */
} bsv_columns;

/* Where column j starts in that list. For j = n it is the length of the list. */
static inline int64_t bsv_column_start(bsv_columns matrix, int32_t j) {
    return matrix.pattern ? matrix.pattern->column_start[j] : (int64_t)j * matrix.n;
}

/* The row of the entry at that place, which is in column j. */
static inline int32_t bsv_row_at(bsv_columns matrix, int32_t j, int64_t at) {
    return matrix.pattern ? matrix.pattern->row[at] : (int32_t)(at - (int64_t)j * matrix.n);
}
