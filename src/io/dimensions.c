#include "io/dimensions.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

bool bsv_is_netcdf_variable(hid_t dataset) {
    return H5Aexists(dataset, "_Netcdf4Coordinates") > 0 ||
           H5Aexists(dataset, "_Netcdf4Dimid") > 0 ||
           H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
}

bool bsv_lists_word(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = list; length > 0 && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

/* In the CF conventions, the attribute `coordinates` is a list of names separated by blanks. */
static bool lists_coordinate(hid_t object, const char *name) {
    char *list = bsv_hdf5_attribute_text(object, "coordinates");
    const bool is_listed = list && bsv_lists_word(list, name);
    free(list);
    return is_listed;
}

static herr_t stop_at_lister(hid_t root, const char *member, const H5L_info_t *link, void *name) {
    if (link->type != H5L_TYPE_HARD)
        return 0;
    BSV_SCOPED const hid_t object = H5Oopen(root, member, H5P_DEFAULT);
    return object >= 0 && lists_coordinate(object, name);
}

bool bsv_is_dimension(hid_t dataset) {
    char *kind = bsv_hdf5_attribute_text(dataset, "CLASS");
    const bool is_scale = kind && strcmp(kind, "DIMENSION_SCALE") == 0;
    free(kind);
    return is_scale;
}

bool bsv_is_coordinate(hid_t dataset, const char *name) {
    if (bsv_is_dimension(dataset))
        return true;
    if (!bsv_is_netcdf_variable(dataset))
        return false;
    BSV_SCOPED const hid_t root = H5Gopen2(dataset, "/", H5P_DEFAULT);
    return lists_coordinate(root, name) ||
           H5Literate(root, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_lister, (void *)name) > 0;
}

/* The attribute DIMENSION_LIST has a list of references to scales for each axis. */
hid_t bsv_open_scale(hid_t dataset, int axis) {
    if (H5Aexists(dataset, "DIMENSION_LIST") <= 0)
        return H5I_INVALID_HID;
    BSV_SCOPED const hid_t attribute = H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT);
    BSV_SCOPED const hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    const int64_t rank = bsv_hdf5_attribute_length(attribute);
    hvl_t lists[BSV_MAX_RANK] = {{0}};
    if (axis >= rank || rank > BSV_MAX_RANK || H5Aread(attribute, type, lists) < 0)
        return H5I_INVALID_HID;
    hid_t scale = H5I_INVALID_HID;
    if (lists[axis].len > 0)
        scale = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, lists[axis].p);
    for (int i = 0; i < rank; i++)
        H5free_memory(lists[i].p);
    return scale;
}

bsv_text bsv_dimension_name(hid_t dataset, int axis) {
    BSV_SCOPED const hid_t scale = bsv_open_scale(dataset, axis);
    char path[PATH_MAX] = "";
    bsv_text name = {""};
    if (scale >= 0 && H5Iget_name(scale, path, sizeof path) > 0 && strrchr(path, '/'))
        bsv_append(name.text, sizeof name.text, "%s", strrchr(path, '/') + 1);
    return name;
}

static int64_t axis_length(hid_t dataset, int axis) {
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    return axis >= 0 && axis < rank && dims[axis] < INT64_MAX ? (int64_t)dims[axis] : 0;
}

typedef struct {
    hobj_ref_t dataset;
    int axis;
} scale_use;

/* Returns the greatest length of the scale and of any axis that uses it. The attribute
 * REFERENCE_LIST has each such dataset and axis. */
static int64_t longest_use(hid_t scale) {
    int64_t longest = axis_length(scale, 0);
    if (H5Aexists(scale, "REFERENCE_LIST") <= 0)
        return longest;
    BSV_SCOPED const hid_t attribute = H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT);
    BSV_SCOPED const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(scale_use));
    const int64_t count = bsv_hdf5_attribute_length(attribute);
    scale_use *uses = calloc((size_t)bsv_max(count, 1), sizeof *uses);
    const bool is_read =
        uses && H5Tinsert(type, "dataset", offsetof(scale_use, dataset), H5T_STD_REF_OBJ) >= 0 &&
        H5Tinsert(type, "dimension", offsetof(scale_use, axis), H5T_NATIVE_INT) >= 0 &&
        H5Aread(attribute, type, uses) >= 0;
    for (int64_t i = 0; is_read && i < count; i++) {
        BSV_SCOPED const hid_t user =
            H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &uses[i].dataset);
        longest = bsv_max(longest, axis_length(user, uses[i].axis));
    }
    free(uses);
    return longest;
}

void bsv_take_dimension_lengths(hid_t dataset, bsv_shape *shape) {
    if (H5Aexists(dataset, "DIMENSION_LIST") <= 0)
        return;
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    hsize_t most[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, NULL, most);
    for (int axis = 0; axis < bsv_min(rank, shape->rank); axis++) {
        BSV_SCOPED const hid_t scale =
            most[axis] == H5S_UNLIMITED ? bsv_open_scale(dataset, axis) : H5I_INVALID_HID;
        if (scale >= 0)
            shape->dims[axis] = bsv_max(shape->dims[axis], longest_use(scale));
    }
}
