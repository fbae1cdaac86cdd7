/* The host's side of a grid of points: its text, its shape and its coordinates. */
#pragma once

#include "base/shape.h"
#include "base/text.h"
#include "core/point_span.h"

/* Reads all of `text`, such as "40x40x1", into `*grid`. Returns false if it is no grid. */
bool bsv_parse_point_grid(const char *text, bsv_point_grid *grid);

/* Returns the text that bsv_parse_point_grid takes. */
bsv_text bsv_point_grid_text(const bsv_point_grid *grid);

/* Returns the shape that the points would have if they were stored, which is (A, B, …, axes). */
bsv_shape bsv_point_grid_shape(const bsv_point_grid *grid);

/* Returns the span of `count` of the grid's own points, from the index `first` on. */
bsv_point_span bsv_span_of_grid(const bsv_point_grid *grid, int64_t first, int64_t count,
                                double *points);

/* Writes all points of a span, in host memory. */
void bsv_write_points(const bsv_point_span *span);
