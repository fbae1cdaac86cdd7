#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "batchsolve.h"

/* HDF5's limit. */
enum { BSV_MAX_RANK = BSV_MAX_AXES };

typedef struct {
    int rank;
    int64_t dims[BSV_MAX_RANK];
} bsv_shape;

/* The product of the axes: 1 for rank 0, BSV_TOO_LARGE on overflow. */
int64_t bsv_shape_count(const bsv_shape *shape);

bool bsv_shape_equal(const bsv_shape *a, const bsv_shape *b);

/* The first `rank` axes. */
bsv_shape bsv_shape_leading(const bsv_shape *shape, int rank);

/* The last `rank` axes. */
bsv_shape bsv_shape_trailing(const bsv_shape *shape, int rank);

/* The axes of `outer`, then those of `inner`. Together they must not exceed BSV_MAX_RANK. */
bsv_shape bsv_shape_join(const bsv_shape *outer, const bsv_shape *inner);

/* As NumPy prints it: "()", "(3,)", "(3, 4)". */
bsv_text bsv_shape_text(const bsv_shape *shape);
