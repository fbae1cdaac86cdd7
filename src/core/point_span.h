/* The points of a grid, which are computed where they are needed and never stored. The point with
 * the indices (i, j, …) has the coordinates (i/A, j/B, …). This file is plain C, so that the
 * kernels can include it. */
#pragma once

#include <stdint.h>

#include "base/anywhere.h"

enum { BSV_MOST_GRID_AXES = 8 };

/* The lengths A, B, … of a grid. It has no axes if no grid was asked for. */
typedef struct {
    int axes;
    int64_t lengths[BSV_MOST_GRID_AXES];
} bsv_point_grid;

/* The points of consecutive items. The index along the axis a of the item with the number t is
 * (t / periods[a]) mod lengths[a], so the items may have further axes, in any order. */
typedef struct {
    bsv_point_grid grid;
    int64_t periods[BSV_MOST_GRID_AXES];
    int64_t first, count;
    double *points; /* receives count × axes coordinates */
} bsv_point_span;

/* Writes the point with the index `at` within the span. */
BSV_ANYWHERE void bsv_write_point(const bsv_point_span *span, int64_t at) {
    for (int axis = 0; axis < span->grid.axes; axis++) {
        const int64_t length = span->grid.lengths[axis];
        span->points[at * span->grid.axes + axis] =
            (double)((span->first + at) / span->periods[axis] % length) / (double)length;
    }
}
