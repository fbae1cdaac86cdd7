/* The elements that one side of a virtual dataset's mapping selects.
 *
 * An element's position is its index in the flattened dataset, and its ordinal is its index among
 * the selected ones. Both rise together, and a mapping pairs the elements of equal ordinal. */
#pragma once

#include "base/shape.h"
#include "io/hdf5_support.h"

/* Index i of the `count` selected ones is at start + (i / block)·stride + i % block. */
typedef struct {
    int64_t start, stride, block, count;
    int64_t pitch; /* the elements from one index of this axis to the next */
} bsv_selected_axis;

/* Selected elements that are neighbours. */
typedef struct {
    int64_t position, length;
    int64_t ordinal; /* of the first */
} bsv_stretch;

typedef struct {
    int64_t count;
    int rank;           /* 0 for all of a dataset, until it is fitted */
    int unlimited_axis; /* whose count is not settled yet, or -1 */
    bsv_selected_axis *axes;

    /* For a selection with no regular pattern: the corners of its boxes, until fitting turns them
     * into stretches. */
    int64_t box_count, stretch_count;
    hsize_t *corners;
    bsv_stretch *stretches;
} bsv_selection;

/* Free a selection also after a failure of any call. */
bsv_code bsv_selection_of_space(hid_t space, bsv_selection *selection, bsv_error *error);
bsv_code bsv_selection_of_box(const bsv_shape *box, bsv_selection *selection, bsv_error *error);
void bsv_selection_free(bsv_selection *selection);

/* How many indices below `length` the unlimited axis selects. */
int64_t bsv_selection_indices_below(const bsv_selection *selection, int64_t length);

/* Settles the unlimited axis: it selects `count` indices, after skipping `blocks` blocks. */
void bsv_selection_limit(bsv_selection *selection, int64_t blocks, int64_t count);

/* The length that `axis` must have to hold the selection. */
int64_t bsv_selection_reach(const bsv_selection *selection, int axis);

/* Completes a selection, with no unlimited axis left, for the dataset that it is of. Refuses one
 * that does not lie inside. The functions below need this. */
bsv_code bsv_selection_fit(bsv_selection *selection, const bsv_shape *shape, bsv_error *error);

/* The stretch from the element `ordinal` on. */
bsv_stretch bsv_selection_stretch(const bsv_selection *selection, int64_t ordinal);

/* How many of its elements lie before `position`. */
int64_t bsv_selection_count_before(const bsv_selection *selection, int64_t position);
