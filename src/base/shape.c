#include "base/shape.h"

#include <inttypes.h>
#include <string.h>

#include "base/size.h"

int64_t bsv_shape_count(const bsv_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count = bsv_mul(count, shape->dims[axis]);
    return count;
}

bool bsv_shape_equal(const bsv_shape *a, const bsv_shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

bsv_shape bsv_shape_leading(const bsv_shape *shape, int rank) {
    bsv_shape leading = *shape;
    leading.rank = rank;
    return leading;
}

bsv_shape bsv_shape_join(const bsv_shape *outer, const bsv_shape *inner) {
    bsv_shape joined = *outer;
    for (int axis = 0; axis < inner->rank; axis++)
        joined.dims[joined.rank++] = inner->dims[axis];
    return joined;
}

bsv_text bsv_shape_text(const bsv_shape *shape) {
    bsv_text result = {"("};
    for (int axis = 0; axis < shape->rank; axis++)
        bsv_append(result.text, sizeof result.text, "%s%" PRId64, axis ? ", " : "",
                   shape->dims[axis]);
    bsv_append(result.text, sizeof result.text, "%s)", shape->rank == 1 ? "," : "");
    return result;
}

bsv_shape bsv_shape_trailing(const bsv_shape *shape, int rank) {
    bsv_shape last = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        last.dims[axis] = shape->dims[shape->rank - rank + axis];
    return last;
}

bsv_shape bsv_shape_reversed(const bsv_shape *shape) {
    bsv_shape reversed = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        reversed.dims[axis] = shape->dims[shape->rank - 1 - axis];
    return reversed;
}

bsv_shape bsv_shape_padded(const bsv_shape *shape, int rank) {
    bsv_shape ones = {0};
    while (ones.rank + shape->rank < rank)
        ones.dims[ones.rank++] = 1;
    return bsv_shape_join(&ones, shape);
}

bool bsv_shape_broadcast(bsv_shape *shape, const bsv_shape *other) {
    bsv_shape both = bsv_shape_padded(shape, other->rank);
    const bsv_shape padded = bsv_shape_padded(other, both.rank);
    for (int axis = 0; axis < both.rank; axis++) {
        if (both.dims[axis] == 1)
            both.dims[axis] = padded.dims[axis];
        else if (padded.dims[axis] != 1 && padded.dims[axis] != both.dims[axis])
            return false;
    }
    *shape = both;
    return true;
}
