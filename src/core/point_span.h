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

/* Consecutive points of a batch, whose axes are those of `grid`, except that the batch may repeat
 * an axis of length 1. */
typedef struct {
    bsv_point_grid grid, batch;
    int64_t first, count;
    double *points; /* receives count × axes coordinates */
} bsv_point_span;

/* Writes the point with the index `at` within the span. */
BSV_ANYWHERE void bsv_write_point(const bsv_point_span *span, int64_t at) {
    int64_t rest = span->first + at;
    for (int axis = span->grid.axes - 1; axis >= 0; rest /= span->batch.lengths[axis--]) {
        const int64_t length = span->grid.lengths[axis];
        span->points[at * span->grid.axes + axis] =
            (double)(rest % span->batch.lengths[axis] % length) / (double)length;
    }
}
