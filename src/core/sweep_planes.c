#include "core/sweep_planes.h"

#include <stdlib.h>

/* A shorter string would not repay the cost of its parts. */
enum { SHORTEST_STRING = 4 };

static double coordinate_of(const bsv_sweep *sweep, int32_t term) {
    return sweep->lattice[(int64_t)term * sweep->axes + sweep->planes.axis];
}

/* The terms of a plane keep their order, so that the bits do not depend on the C library. */
static int compare_terms(const void *left, const void *right, void *sweep) {
    const int32_t one = *(const int32_t *)left, other = *(const int32_t *)right;
    if (coordinate_of(sweep, one) != coordinate_of(sweep, other))
        return coordinate_of(sweep, one) < coordinate_of(sweep, other) ? -1 : 1;
    return (one > other) - (one < other);
}

bsv_code bsv_sweep_find_planes(bsv_sweep *sweep, bsv_error *error) {
    bsv_sweep_planes *planes = &sweep->planes;
    if (sweep->grid.axes == 0 || sweep->axes == 0 || sweep->is_split)
        return BSV_SUCCESS;
    planes->axis = sweep->axes - 1;
    while (planes->axis > 0 && sweep->grid.lengths[planes->axis] == 1)
        planes->axis--;
    bool has_order = true;
    for (int32_t term = 0; term < sweep->terms; term++)
        has_order &= !isnan(coordinate_of(sweep, term));
    if (!has_order || sweep->grid.lengths[planes->axis] < SHORTEST_STRING)
        return BSV_SUCCESS;

    int32_t *terms = calloc((size_t)sweep->terms, sizeof *terms);
    int32_t *start = calloc((size_t)sweep->terms + 1, sizeof *start);
    planes->terms = terms;
    planes->start = start;
    if (!terms || !start)
        return BSV_OUT_OF_MEMORY(error);
    for (int32_t term = 0; term < sweep->terms; term++) {
        terms[term] = term;
        planes->size += sweep->sizes ? sweep->sizes[term] : 0;
    }
    qsort_r(terms, (size_t)sweep->terms, sizeof *terms, compare_terms, sweep);
    int32_t count = 0;
    for (int32_t at = 0; at < sweep->terms; at++)
        if (at == 0 || coordinate_of(sweep, terms[at]) != coordinate_of(sweep, terms[at - 1]))
            start[count++] = at;
    start[count] = sweep->terms;
    planes->count = 2 * count <= sweep->terms ? count : 0;
    return BSV_SUCCESS;
}
