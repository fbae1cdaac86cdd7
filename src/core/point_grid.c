#include "core/point_grid.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/parse.h"
#include "base/size.h"

enum { LONGEST_AXIS = 1 << 30 };

bool bsv_parse_point_grid(const char *text, bsv_point_grid *grid) {
    int64_t count = 1;
    for (grid->axes = 0; grid->axes < BSV_MOST_GRID_AXES; text++) {
        int64_t *length = &grid->lengths[grid->axes++];
        if (!bsv_take_integer(&text, length) || *length < 1 || *length > LONGEST_AXIS)
            return false;
        count = bsv_mul(count, *length);
        if (tolower((unsigned char)*text) != 'x' && *text != ',') /* as in a list of YAML */
            return !*text && count != BSV_TOO_LARGE;
    }
    return false;
}

bsv_text bsv_point_grid_text(const bsv_point_grid *grid) {
    bsv_text shown = {""};
    for (int axis = 0; axis < grid->axes; axis++)
        bsv_append(shown.text, sizeof shown.text, "%s%" PRId64, axis ? "x" : "",
                   grid->lengths[axis]);
    return shown;
}

bsv_shape bsv_point_grid_shape(const bsv_point_grid *grid) {
    bsv_shape shape = {.rank = grid->axes + 1};
    for (int axis = 0; axis < grid->axes; axis++)
        shape.dims[axis] = grid->lengths[axis];
    shape.dims[grid->axes] = grid->axes;
    return shape;
}

bsv_point_span bsv_span_of_grid(const bsv_point_grid *grid, int64_t first, int64_t count,
                                double *points) {
    bsv_point_span span = {*grid, .first = first, .count = count, .points = points};
    int64_t period = 1;
    for (int axis = grid->axes - 1; axis >= 0; period *= grid->lengths[axis--])
        span.periods[axis] = period;
    return span;
}

/* The indices are counted up, because a division for each would take longer than a GPU needs to
 * solve the item. */
void bsv_write_points(const bsv_point_span *span) {
    for (int axis = 0; axis < span->grid.axes; axis++) {
        const int64_t length = span->grid.lengths[axis], period = span->periods[axis];
        int64_t index = span->first / period % length, stop = period - span->first % period;
        for (int64_t at = 0; at < span->count; stop += period) {
            const double coordinate = (double)index / (double)length;
            for (; at < bsv_min(stop, span->count); at++)
                span->points[at * span->grid.axes + axis] = coordinate;
            index = index + 1 == length ? 0 : index + 1;
        }
    }
}
