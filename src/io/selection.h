/* The elements that a virtual dataset's mapping selects, in its source or in its target.
 *
 * An element's position is its index in the flattened dataset, and its ordinal is its index among
 * the selected elements. Both rise together, and a mapping pairs the elements of equal ordinal. A
 * "block" here is that of an HDF5 hyperslab: a run of selected indices along one axis. */
#pragma once

#include "base/shape.h"
#include "io/hdf5_support.h"

/* The `count` selected indices of one axis. The i-th is start + (i / block)·stride + i % block. */
typedef struct {
    int64_t start, stride, block, count;
    int64_t pitch; /* the elements from one index of this axis to the next */
} bsv_selected_axis;

/* A run of selected elements with consecutive positions. */
typedef struct {
    int64_t position, length;
    int64_t ordinal; /* of the first element, as is `position` */
} bsv_stretch;

/* A selection: either regular, and given by `axes`, or a union of boxes. */
typedef struct {
    int64_t count;      /* of the selected elements, once the selection is fitted */
    int rank;           /* 0 if the whole dataset is selected, until the selection is fitted */
    int unlimited_axis; /* the axis whose count is not settled yet, or -1 */
    bsv_selected_axis *axes;

    /* For a selection with no regular pattern: the corners of its boxes, until fitting turns them
     * into stretches. */
    int64_t box_count, stretch_count;
    hsize_t *corners;
    bsv_stretch *stretches;
} bsv_selection;

/* Makes `*selection` from what is selected in an HDF5 dataspace. Free a selection even after a
 * failure of any function of this file. */
bsv_code bsv_selection_of_space(hid_t space, bsv_selection *selection, bsv_error *error);

/* Makes `*selection` select a box of the shape `box` that starts at index 0 of every axis. */
bsv_code bsv_selection_of_box(const bsv_shape *box, bsv_selection *selection, bsv_error *error);

/* Frees the selection's arrays, and leaves it empty. */
void bsv_selection_free(bsv_selection *selection);

/* Returns how many indices below `length` the unlimited axis selects. */
int64_t bsv_selection_indices_below(const bsv_selection *selection, int64_t length);

/* Settles the unlimited axis: it selects `count` indices, after skipping `blocks` blocks. */
void bsv_selection_limit(bsv_selection *selection, int64_t blocks, int64_t count);

/* Returns the length that `axis` of a dataset must have to hold the selection. */
int64_t bsv_selection_reach(const bsv_selection *selection, int axis);

/* Fits a selection to a dataset of this `shape`, which gives its elements their positions. No
 * unlimited axis may be left. Refuses a selection that does not lie inside the dataset. */
bsv_code bsv_selection_fit(bsv_selection *selection, const bsv_shape *shape, bsv_error *error);

/* Returns the stretch of a fitted selection that starts at the element `ordinal`. */
bsv_stretch bsv_selection_stretch(const bsv_selection *selection, int64_t ordinal);

/* Returns how many elements of a fitted selection lie before `position`. */
int64_t bsv_selection_count_before(const bsv_selection *selection, int64_t position);
