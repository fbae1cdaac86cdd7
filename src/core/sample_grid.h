/* Random sparse systems on a five-point grid, for trials. Each node of the grid has `unknowns`
 * rows, which are coupled to the rows of the node itself and of its neighbours. */
#pragma once

#include "core/samples.h"

/* The sizes of a grid and of its matrix. */
typedef struct {
    int64_t nodes, width, unknowns; /* nodes in all, nodes across, and unknowns at each node */
    int64_t rows, entries;          /* of the matrix */
} bsv_grid;

/* Returns the grid that is as nearly square as `rows` allows. `rows` must be a multiple of
 * `unknowns`. */
bsv_grid bsv_grid_of(int64_t rows, int64_t unknowns);

/* Writes the pattern of the matrix in CSR form, counted from 0. `row_start` needs room for
 * grid->rows + 1 indices, and `column` for grid->entries. */
void bsv_grid_pattern(const bsv_grid *grid, int32_t *row_start, int32_t *column);

/* Writes the `values` of the diagonally dominant matrix number `item`, and its right-hand side `b`.
 * The pattern is that from bsv_grid_pattern. Only the type and the seed of `samples` are used. */
void bsv_grid_item(const bsv_grid *grid, const int32_t *row_start, const int32_t *column,
                   const bsv_samples *samples, int64_t item, void *values, void *b);
