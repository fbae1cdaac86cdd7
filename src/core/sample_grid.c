#include "core/sample_grid.h"

#include <math.h>

#include "base/random.h"
#include "base/size.h"

bsv_grid bsv_grid_of(int64_t rows, int64_t unknowns) {
    const int64_t nodes = rows / unknowns, width = (int64_t)ceil(sqrt((double)nodes));
    const int64_t links = (nodes - bsv_ceil_div(nodes, width)) + (nodes - width);
    return (bsv_grid){nodes, width, unknowns, rows,
                      bsv_mul(nodes + 2 * links, unknowns * unknowns)};
}

void bsv_grid_pattern(const bsv_grid *grid, int32_t *row_start, int32_t *column) {
    const int64_t width = grid->width;
    int32_t count = row_start[0] = 0;
    for (int64_t row = 0; row < grid->rows; row++) {
        const int64_t node = row / grid->unknowns;
        const int64_t linked[] = {node - width, node % width ? node - 1 : -1, node,
                                  (node + 1) % width ? node + 1 : -1, node + width};
        for (int i = 0; i < 5; i++)
            for (int64_t k = 0; linked[i] >= 0 && linked[i] < grid->nodes && k < grid->unknowns;
                 k++)
                column[count++] = (int32_t)(linked[i] * grid->unknowns + k);
        row_start[row + 1] = count;
    }
}

void bsv_grid_item(const bsv_grid *grid, const int32_t *row_start, const int32_t *column,
                   const bsv_samples *samples, int64_t item, void *values, void *b) {
    const int64_t parts = bsv_type_is_complex(samples->type) ? 2 : 1;
    const uint64_t key = bsv_sample_key(samples, item);
    uint64_t drawn = 0;
    for (int64_t row = 0; row < grid->rows; row++)
        for (int64_t part = 0; part < parts; part++) {
            bsv_store_real(samples->type, b, row * parts + part, bsv_random_uniform(key, drawn++));
            for (int32_t at = row_start[row]; at < row_start[row + 1]; at++) {
                const int64_t dominance = column[at] == row && part == 0 ? 8 * grid->unknowns : 0;
                bsv_store_real(samples->type, values, at * parts + part,
                               bsv_random_uniform(key, drawn++) + (double)dominance);
            }
        }
}
