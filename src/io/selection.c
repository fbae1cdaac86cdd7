#include "io/selection.h"

#include <stdlib.h>

#include "base/system.h"

static int64_t as_size(hsize_t value) {
    return value > INT64_MAX ? BSV_TOO_LARGE : (int64_t)value;
}

static bsv_code make_axes(bsv_selection *selection, int rank, bsv_error *error) {
    selection->rank = rank;
    selection->axes = calloc((size_t)bsv_max(rank, 1), sizeof *selection->axes);
    return selection->axes ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

static bsv_selected_axis first_indices(int64_t count) {
    return (bsv_selected_axis){0, bsv_max(count, 1), bsv_max(count, 1), count, 1};
}

static bsv_code take_regular(hid_t space, int rank, bsv_selection *selection, bsv_error *error) {
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], blocks[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_regular_hyperslab(space, start, stride, blocks, block) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read a selection");
    BSV_TRY(make_axes(selection, rank, error));
    for (int i = 0; i < rank; i++) {
        bsv_selected_axis *axis = &selection->axes[i];
        if (blocks[i] == H5S_UNLIMITED || block[i] == H5S_UNLIMITED)
            selection->unlimited_axis = i;
        axis->start = as_size(start[i]);
        axis->block = bsv_max(as_size(block[i]), 1);
        axis->stride = bsv_max(as_size(stride[i]), axis->block);
        axis->count = bsv_mul(as_size(blocks[i]), as_size(block[i]));
    }
    return BSV_SUCCESS;
}

static bsv_code take_boxes(hid_t space, int rank, bsv_selection *selection, bsv_error *error) {
    selection->rank = rank;
    selection->box_count = H5Sget_select_hyper_nblocks(space);
    if (selection->box_count < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read a selection");
    selection->corners =
        calloc((size_t)selection->box_count + 1, 2 * sizeof(hsize_t) * (size_t)rank);
    if (!selection->corners)
        return BSV_OUT_OF_MEMORY(error);
    if (H5Sget_select_hyper_blocklist(space, 0, (hsize_t)selection->box_count, selection->corners) <
        0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read a selection");
    return BSV_SUCCESS;
}

bsv_code bsv_selection_of_space(hid_t space, bsv_selection *selection, bsv_error *error) {
    *selection = (bsv_selection){.unlimited_axis = -1};
    const H5S_sel_type kind = H5Sget_select_type(space);
    if (kind == H5S_SEL_ALL)
        return make_axes(selection, 0, error);
    const int rank = H5Sget_simple_extent_ndims(space);
    if (kind != H5S_SEL_HYPERSLABS || rank < 1)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read a selection");
    if (H5Sis_regular_hyperslab(space) > 0)
        return take_regular(space, rank, selection, error);
    return take_boxes(space, rank, selection, error);
}

bsv_code bsv_selection_of_box(const bsv_shape *box, bsv_selection *selection, bsv_error *error) {
    *selection = (bsv_selection){.unlimited_axis = -1};
    BSV_TRY(make_axes(selection, box->rank, error));
    for (int i = 0; i < box->rank; i++)
        selection->axes[i] = first_indices(box->dims[i]);
    return BSV_SUCCESS;
}

void bsv_selection_free(bsv_selection *selection) {
    free(selection->axes);
    free(selection->corners);
    free(selection->stretches);
    *selection = (bsv_selection){.unlimited_axis = -1};
}

int64_t bsv_selection_indices_below(const bsv_selection *selection, int64_t length) {
    const bsv_selected_axis *axis = &selection->axes[selection->unlimited_axis];
    const int64_t room = bsv_max(length - axis->start, 0);
    return room / axis->stride * axis->block + bsv_min(room % axis->stride, axis->block);
}

void bsv_selection_limit(bsv_selection *selection, int64_t blocks, int64_t count) {
    bsv_selected_axis *axis = &selection->axes[selection->unlimited_axis];
    axis->start = bsv_add(axis->start, bsv_mul(blocks, axis->stride));
    axis->count = count;
    selection->unlimited_axis = -1;
}

static int64_t coordinate(const bsv_selected_axis *axis, int64_t index) {
    return bsv_add(bsv_add(axis->start, bsv_mul(index / axis->block, axis->stride)),
                   index % axis->block);
}

int64_t bsv_selection_reach(const bsv_selection *selection, int axis) {
    if (axis >= selection->rank)
        return 0;
    if (selection->axes) {
        const bsv_selected_axis *own = &selection->axes[axis];
        return own->count > 0 ? bsv_add(coordinate(own, own->count - 1), 1) : 0;
    }
    int64_t reach = 0;
    for (int64_t box = 0; box < selection->box_count; box++) {
        const hsize_t *last = selection->corners + (2 * box + 1) * selection->rank;
        reach = bsv_max(reach, bsv_add(as_size(last[axis]), 1));
    }
    return reach;
}

/* Sets the pitches and the count. Trailing axes that are selected whole are merged into the axis
 * before them, which makes the stretches as long as possible. */
static void fit_axes(bsv_selection *selection, const bsv_shape *shape) {
    int64_t pitch = 1;
    selection->count = 1;
    for (int i = selection->rank - 1; i >= 0; pitch *= shape->dims[i--]) {
        bsv_selected_axis *axis = &selection->axes[i];
        if (axis->stride == axis->block || axis->count <= axis->block)
            axis->stride = axis->block = bsv_max(axis->count, 1);
        const bool rest_is_whole = selection->count == pitch && pitch > 0;
        selection->count *= axis->count;
        axis->pitch = pitch;
        if (rest_is_whole && selection->count > 0) {
            *axis = (bsv_selected_axis){axis->start * pitch, axis->stride * pitch,
                                        axis->block * pitch, axis->count * pitch, 1};
            selection->rank = i + 1;
        }
    }
}

static int compare_positions(const void *left, const void *right) {
    const int64_t a = ((const bsv_stretch *)left)->position,
                  b = ((const bsv_stretch *)right)->position;
    return (a > b) - (a < b);
}

static bsv_code add_stretches(bsv_selection *selection, const bsv_selection *box, int64_t *capacity,
                              bsv_error *error) {
    for (int64_t ordinal = 0; ordinal < box->count;) {
        if (selection->stretch_count == *capacity) {
            *capacity = 2 * *capacity + 16;
            const int64_t bytes = bsv_mul(*capacity, sizeof(bsv_stretch));
            void *longer =
                bytes < bsv_host_memory() / 4 ? realloc(selection->stretches, (size_t)bytes) : NULL;
            if (!longer)
                return BSV_OUT_OF_MEMORY(error);
            selection->stretches = longer;
        }
        const bsv_stretch stretch = bsv_selection_stretch(box, ordinal);
        selection->stretches[selection->stretch_count++] = stretch;
        ordinal += stretch.length;
    }
    return BSV_SUCCESS;
}

static bsv_code fit_boxes(bsv_selection *selection, const bsv_shape *shape, bsv_error *error) {
    const int rank = selection->rank;
    for (int64_t i = 0, capacity = 0; i < selection->box_count; i++) {
        const hsize_t *first = selection->corners + 2 * i * rank, *last = first + rank;
        bsv_selected_axis axes[BSV_MAX_RANK];
        bsv_selection box = {.rank = rank, .axes = axes};
        for (int axis = 0; axis < rank; axis++) {
            axes[axis] = first_indices((int64_t)(last[axis] - first[axis] + 1));
            axes[axis].start = (int64_t)first[axis];
        }
        fit_axes(&box, shape);
        BSV_TRY(add_stretches(selection, &box, &capacity, error));
    }
    if (selection->stretches)
        qsort(selection->stretches, (size_t)selection->stretch_count, sizeof(bsv_stretch),
              compare_positions);
    for (int64_t i = 0; selection->stretches && i < selection->stretch_count; i++) {
        selection->stretches[i].ordinal = selection->count;
        selection->count += selection->stretches[i].length;
    }
    free(selection->corners);
    selection->corners = NULL;
    return BSV_SUCCESS;
}

bsv_code bsv_selection_fit(bsv_selection *selection, const bsv_shape *shape, bsv_error *error) {
    if (selection->rank == 0) {
        selection->rank = 1;
        selection->count = bsv_shape_count(shape);
        selection->axes[0] = first_indices(selection->count);
        return BSV_SUCCESS;
    }
    bool fits = selection->rank == shape->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = bsv_selection_reach(selection, axis) <= shape->dims[axis];
    if (!fits)
        return BSV_FAIL(error, BSV_INVALID, "its shape %s does not hold what is mapped",
                        bsv_shape_text(shape).text);
    if (!selection->axes)
        return fit_boxes(selection, shape, error);
    fit_axes(selection, shape);
    return BSV_SUCCESS;
}

static bsv_stretch listed_stretch(const bsv_selection *selection, int64_t ordinal) {
    int64_t low = 0, high = selection->stretch_count;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        if (selection->stretches[middle].ordinal <= ordinal)
            low = middle;
        else
            high = middle;
    }
    const bsv_stretch *whole = &selection->stretches[low];
    const int64_t skipped = ordinal - whole->ordinal;
    return (bsv_stretch){whole->position + skipped, whole->length - skipped, ordinal};
}

bsv_stretch bsv_selection_stretch(const bsv_selection *selection, int64_t ordinal) {
    if (!selection->axes)
        return listed_stretch(selection, ordinal);
    bsv_stretch stretch = {.ordinal = ordinal};
    for (int i = selection->rank - 1; i >= 0; i--) {
        const bsv_selected_axis *axis = &selection->axes[i];
        const int64_t index = ordinal % axis->count;
        if (i == selection->rank - 1)
            stretch.length = bsv_min(axis->block - index % axis->block, axis->count - index);
        stretch.position += coordinate(axis, index) * axis->pitch;
        ordinal /= axis->count;
    }
    return stretch;
}

int64_t bsv_selection_count_before(const bsv_selection *selection, int64_t position) {
    int64_t low = 0, high = selection->count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (bsv_selection_stretch(selection, middle).position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
