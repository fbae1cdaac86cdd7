/* Access to the right-hand sides and solutions of an item, for the sparse methods on the CPU. */
#pragma once

#include <string.h>

#include "cpu/typed/entries.h"
#include "linalg/system.h"

/* One column of the stored b or x, whose entries are `stride` apart. */
typedef struct {
    scalar *first;
    int64_t stride;
} column;

/* Returns the address of entry i of a column. */
static inline scalar *entry(column of, int64_t i) {
    return of.first + i * of.stride;
}

/* Returns column j of a stored `matrix` that has one column for each right-hand side. */
static inline column column_of(const bsv_problem *problem, void *matrix, int64_t rows, int64_t j) {
    const strides at = strides_of(problem, rows, problem->operands[1].columns);
    return (column){(scalar *)matrix + j * at.column, at.row};
}

/* Returns right-hand side j of the item. */
static inline column rhs_column(const bsv_problem *problem, const bsv_batch *item, int64_t j) {
    return column_of(problem, item->operands[1], problem->operands[0].rows, j);
}

/* Returns the column of the item's x that belongs to right-hand side j. */
static inline column solution(const bsv_problem *problem, const bsv_batch *item, int64_t j) {
    return column_of(problem, item->results[BSV_SYSTEM_X], problem->operands[0].columns, j);
}

/* Writes a sparse matrix to the column-major `dense`. `values` is in the order of the pattern's
 * columns. */
static inline void expand(const bsv_pattern *pattern, const wide *values, wide *dense) {
    const int64_t m = pattern->rows;
    memset(dense, 0, (size_t)(m * pattern->columns) * sizeof *dense);
    for (int64_t j = 0; j < pattern->columns; j++)
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            dense[j * m + pattern->row[at]] = values[at];
}
