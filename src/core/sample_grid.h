/* Random sparse systems on a five-point grid, for trials. Each node has `unknowns` rows, which are
 * coupled to those of the node itself and of its neighbours. */
#pragma once

#include "core/samples.h"

typedef struct {
    int64_t nodes, width, unknowns;
    int64_t rows, entries;
} bsv_grid;

/* As near a square as `rows` allow; they must be a multiple of `unknowns`. */
bsv_grid bsv_grid_of(int64_t rows, int64_t unknowns);

/* 0-based CSR. */
void bsv_grid_pattern(const bsv_grid *grid, int32_t *row_start, int32_t *column);

/* One item's values, diagonally dominant, and its right-hand side. Of `samples`, type and seed
 * count. */
void bsv_grid_item(const bsv_grid *grid, const int32_t *row_start, const int32_t *column,
                   const bsv_samples *samples, int64_t item, void *values, void *b);
