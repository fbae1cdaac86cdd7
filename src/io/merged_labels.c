#include "io/merged_labels.h"

#include <hdf5_hl.h>
#include <string.h>

#include "io/coordinates.h"
#include "io/dimensions.h"
#include "io/hdf5_file.h"

static int rank_of(hid_t dataset) {
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    return H5Sget_simple_extent_ndims(space);
}

/* Whether a dimension has its name from the input or from its meaning. Others are named after their
 * place, or may have been renamed to make way for that of the files. */
static bool is_named(const bsv_text *name) {
    return *name->text && strncmp(name->text, "axis_", strlen("axis_")) != 0 &&
           strncmp(name->text, "file_", strlen("file_")) != 0;
}

static bsv_code compare_axis(hid_t model, int model_axis, hid_t own, int own_axis,
                             bool *coordinates_differ, bsv_error *error) {
    const bsv_text expected = bsv_dimension_name(model, model_axis),
                   found = bsv_dimension_name(own, own_axis);
    if (is_named(&expected) && is_named(&found) && strcmp(expected.text, found.text) != 0)
        return BSV_FAIL(error, BSV_INVALID, "one has the dimension %s where the other has %s",
                        expected.text, found.text);
    BSV_SCOPED const hid_t model_scale = bsv_open_scale(model, model_axis),
                           own_scale = bsv_open_scale(own, own_axis);
    const bsv_coordinate_hash of_model = bsv_hash_coordinate(model_scale),
                              of_own = bsv_hash_coordinate(own_scale);
    *coordinates_differ |= bsv_coordinates_differ(of_model, of_own);
    if (bsv_are_permuted(of_model, of_own))
        return BSV_FAIL(error, BSV_INVALID,
                        "they have the coordinates of %s in different orders; axes are matched by "
                        "position, so sort the input of one of them",
                        found.text);
    return BSV_SUCCESS;
}

bsv_code bsv_compare_labels(bsv_labelled_part first, bsv_labelled_part part,
                            const bsv_layout *layout, bool *coordinates_differ, bsv_error *error) {
    BSV_SCOPED const hid_t first_file = bsv_open_hdf5(first.name, error);
    BSV_SCOPED const hid_t file =
        first_file < 0 ? H5I_INVALID_HID : bsv_open_hdf5(part.name, error);
    for (int i = 0; file >= 0 && i < layout->dataset_count; i++) {
        BSV_SCOPED const hid_t model = H5Dopen2(first_file, layout->datasets[i].name, H5P_DEFAULT),
                               own = H5Dopen2(file, layout->datasets[i].name, H5P_DEFAULT);
        for (int of_model = rank_of(model) - 1, of_own = rank_of(own) - 1;
             of_model >= first.skips_first && of_own >= part.skips_first; of_model--, of_own--)
            if (compare_axis(model, of_model, own, of_own, coordinates_differ, error))
                return bsv_error_prefix(error, "%s and %s", first.name, part.name);
    }
    return file < 0 ? error->code : BSV_SUCCESS;
}

/* Opens the dimension `name` of `file`, and first creates it if it is new. `source` is the scale
 * whose coordinates it gets, or negative for none. */
static hid_t open_dimension(hid_t file, const char *name, int64_t length, hid_t source) {
    if (bsv_hdf5_exists(file, name))
        return H5Dopen2(file, name, H5P_DEFAULT);
    if (source < 0 || !bsv_has_coordinates(source, length))
        return bsv_create_bare_dimension(file, name, length);
    const hid_t copy = bsv_copy_coordinate(source, file, name);
    if (H5DSset_scale(copy, name) >= 0)
        return copy;
    bsv_hdf5_release(&copy);
    return H5I_INVALID_HID;
}

static bool label_dataset(hid_t file, hid_t part, const bsv_merged_labels *labels,
                          const bsv_dataset *described) {
    BSV_SCOPED const hid_t dataset = H5Dopen2(file, described->name, H5P_DEFAULT);
    BSV_SCOPED const hid_t model = H5Dopen2(part, described->name, H5P_DEFAULT);
    if (described->is_shared)
        return !bsv_is_dimension(model) || bsv_is_dimension(dataset) ||
               H5DSset_scale(dataset, described->name) >= 0;
    const bsv_shape shape = bsv_dataset_shape(labels->layout, described);
    for (int axis = 0; axis < shape.rank; axis++) {
        const int of_model = axis - shape.rank + rank_of(model);
        const bool is_changed = axis < labels->changed_axes;
        bsv_text name = {""};
        if (is_changed && labels->restores_axes)
            bsv_append(name.text, sizeof name.text, "axis_%d", axis);
        else if (of_model >= 0)
            name = bsv_dimension_name(model, of_model);
        else
            name = (bsv_text){"file"};
        if (of_model < 0 && bsv_hdf5_exists(part, name.text))
            bsv_append(name.text, sizeof name.text, "_merged");
        BSV_SCOPED const hid_t source = is_changed || labels->coordinates_differ
                                            ? H5I_INVALID_HID
                                            : bsv_open_scale(model, of_model);
        BSV_SCOPED const hid_t scale =
            *name.text ? open_dimension(file, name.text, shape.dims[axis], source) : 0;
        if (*name.text && H5DSattach_scale(dataset, scale, (unsigned)axis) < 0)
            return false;
    }
    return true;
}

bool bsv_label_merged(int64_t file, const bsv_merged_labels *labels) {
    const bsv_layout *layout = labels->layout;
    bsv_error unused;
    BSV_SCOPED const hid_t part = bsv_open_hdf5(labels->part, &unused);
    bool has_labels = false, is_done = part >= 0;
    for (int i = 0; is_done && i < layout->dataset_count; i++)
        has_labels |=
            H5Aexists_by_name(part, layout->datasets[i].name, "DIMENSION_LIST", H5P_DEFAULT) > 0;
    for (int shared = 1; has_labels && shared >= 0;
         shared--) /* those may be dimensions of the others */
        for (int i = 0; is_done && i < layout->dataset_count; i++)
            if (layout->datasets[i].is_shared == shared)
                is_done = label_dataset(file, part, labels, &layout->datasets[i]);
    return is_done;
}
