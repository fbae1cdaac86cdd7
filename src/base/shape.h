/* The shape of an array with any number of axes. */
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "batchsolve.h"

/* The most axes that a shape can have, which is HDF5's limit. */
enum { BSV_MAX_RANK = BSV_MAX_AXES };

/* The lengths of an array's axes, outermost first. */
typedef struct {
    int rank; /* the number of axes */
    int64_t dims[BSV_MAX_RANK];
} bsv_shape;

/* Returns the number of elements, which is 1 if there are no axes, and BSV_TOO_LARGE on
 * overflow. */
int64_t bsv_shape_count(const bsv_shape *shape);

/* Returns whether two shapes have the same axes. */
bool bsv_shape_equal(const bsv_shape *a, const bsv_shape *b);

/* Returns the first `rank` axes of `shape`. */
bsv_shape bsv_shape_leading(const bsv_shape *shape, int rank);

/* Returns the last `rank` axes of `shape`. */
bsv_shape bsv_shape_trailing(const bsv_shape *shape, int rank);

/* Returns the axes of `outer` followed by those of `inner`. Together they must not have more than
 * BSV_MAX_RANK axes. */
bsv_shape bsv_shape_join(const bsv_shape *outer, const bsv_shape *inner);

/* Returns the axes of `shape` from the last to the first. */
bsv_shape bsv_shape_reversed(const bsv_shape *shape);

/* Returns `shape` with axes of length 1 put before it, until it has at least `rank` axes. */
bsv_shape bsv_shape_padded(const bsv_shape *shape, int rank);

/* Broadcasts `other` into `*shape` as NumPy does, matching axes from the last. Returns false, and
 * leaves `*shape` alone, if they do not match. */
bool bsv_shape_broadcast(bsv_shape *shape, const bsv_shape *other);

/* Returns the shape as NumPy prints it: "()", "(3,)" or "(3, 4)". */
bsv_text bsv_shape_text(const bsv_shape *shape);
