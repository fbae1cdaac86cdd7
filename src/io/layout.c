#include "io/layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/attach.h"
#include "io/catalog_group.h"
#include "io/lists.h"
#include "io/matlab.h"

enum { PAGE = 4096, ALIGN_FROM = 1 << 16 };

bsv_shape bsv_dataset_shape(const bsv_layout *layout, const bsv_dataset *dataset) {
    bsv_shape shape =
        dataset->is_shared ? dataset->item : bsv_shape_join(&layout->batch, &dataset->item);
    while (layout->for_matlab && shape.rank < 2) /* so MATLAB sees a column */
        shape = bsv_shape_join(&(bsv_shape){1, {1}}, &shape);
    return shape;
}

const char *bsv_dataset_type_name(const bsv_dataset *dataset) {
    const char *const names[] = {bsv_type_name(dataset->type), "int32", "uint8", "text", "int64"};
    return names[dataset->content];
}

static int64_t bytes_of(const bsv_dataset *dataset, const bsv_shape *shape) {
    const int64_t sizes[] = {bsv_type_size(dataset->type), sizeof(int32_t), sizeof(uint8_t),
                             dataset->text_bytes, sizeof(int64_t)};
    return bsv_mul(bsv_shape_count(shape), sizes[dataset->content]);
}

static int64_t item_bytes(const bsv_dataset *dataset) {
    const bsv_shape item =
        bsv_shape_trailing(&dataset->item, dataset->item.rank - dataset->own_batch_rank);
    return bytes_of(dataset, &item);
}

int64_t bsv_layout_bytes(const bsv_layout *layout) {
    int64_t bytes = layout->catalog ? layout->catalog->bytes : 0;
    for (const bsv_dataset *each = layout->datasets;
         each < layout->datasets + layout->dataset_count; each++)
        bytes = bsv_add(bytes, bsv_mul(bytes_of(each, &each->item),
                                       each->is_shared ? 1 : bsv_shape_count(&layout->batch)));
    return bytes;
}

static bool attach_flags(hid_t dataset) {
    uint8_t values[BSV_FINAL_STATUS_COUNT + 1];
    bsv_text meanings = {""};
    for (int i = 0; i <= BSV_FINAL_STATUS_COUNT; i++) {
        values[i] = (uint8_t)(i < BSV_FINAL_STATUS_COUNT ? i : BSV_PENDING);
        bsv_append(meanings.text, sizeof meanings.text, "%s%s", i ? " " : "",
                   bsv_status_name(values[i]));
    }
    return bsv_attach_values(dataset, "flag_values", H5T_NATIVE_UINT8, sizeof values, values) &&
           bsv_attach(dataset, &(bsv_attribute){"flag_meanings", .text = meanings.text});
}

static bool set_storage(hid_t creation, bool is_status) {
    const uint8_t pending = BSV_PENDING;
    return H5Pset_layout(creation, H5D_CONTIGUOUS) >= 0 &&
           H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY) >= 0 &&
           H5Pset_fill_time(creation, is_status ? H5D_FILL_TIME_ALLOC : H5D_FILL_TIME_NEVER) >= 0 &&
           (!is_status || H5Pset_fill_value(creation, H5T_NATIVE_UINT8, &pending) >= 0);
}

static hid_t type_of(const bsv_layout *layout, const bsv_dataset *dataset) {
    if (dataset->content == BSV_NUMBERS)
        return bsv_hdf5_type(dataset->type, layout->for_matlab ? "real" : "r",
                             layout->for_matlab ? "imag" : "i");
    if (dataset->content == BSV_TEXTS)
        return bsv_text_type(dataset->text_bytes, H5T_STR_NULLPAD, H5T_CSET_ASCII);
    if (dataset->content == BSV_COUNTS)
        return H5Tcopy(H5T_NATIVE_INT64);
    return H5Tcopy(dataset->content == BSV_STATUSES ? H5T_NATIVE_UINT8 : H5T_NATIVE_INT32);
}

static hid_t space_of(const bsv_layout *layout, const bsv_dataset *dataset) {
    const bsv_shape shape = bsv_dataset_shape(layout, dataset);
    hsize_t dims[BSV_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        dims[axis] = (hsize_t)shape.dims[axis];
    return H5Screate_simple(shape.rank, dims, NULL);
}

/* An empty dataset has no offset, and nothing is ever written to it. */
static bool find_offset(hid_t dataset, hid_t space, int64_t *offset) {
    const haddr_t address = H5Sget_simple_extent_npoints(space) > 0 ? H5Dget_offset(dataset) : 0;
    *offset = (int64_t)address;
    return address != HADDR_UNDEF;
}

static const char *matlab_class(const bsv_dataset *dataset) {
    if (dataset->content == BSV_NUMBERS)
        return bsv_type_is_double(dataset->type) ? "double" : "single";
    return bsv_dataset_type_name(dataset);
}

/* MATLAB's empty array is the list of its dimensions. */
static bool create_empty(hid_t file, const bsv_dataset *wanted, const bsv_shape *shape) {
    int64_t dims[BSV_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        dims[axis] = shape->dims[shape->rank - 1 - axis];
    BSV_SCOPED const hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)shape->rank}, NULL);
    BSV_SCOPED const hid_t dataset = H5Dcreate2(file, wanted->name, H5T_NATIVE_UINT64, space,
                                                H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, dims) >= 0 &&
           bsv_set_matlab_class(dataset, matlab_class(wanted)) &&
           bsv_attach_values(dataset, "MATLAB_empty", H5T_NATIVE_UINT8, 0, &(uint8_t){1});
}

static bool create_dataset(hid_t file, const bsv_layout *layout, const bsv_dataset *wanted,
                           int64_t *offset) {
    const bsv_shape shape = bsv_dataset_shape(layout, wanted);
    if (layout->for_matlab && bsv_shape_count(&shape) == 0)
        return create_empty(file, wanted, &shape);
    const bool is_status = wanted->content == BSV_STATUSES;
    BSV_SCOPED const hid_t space = space_of(layout, wanted);
    BSV_SCOPED const hid_t type = type_of(layout, wanted);
    BSV_SCOPED const hid_t linking = H5Pcreate(H5P_LINK_CREATE);
    BSV_SCOPED const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (space < 0 || type < 0 || creation < 0 || H5Pset_create_intermediate_group(linking, 1) < 0 ||
        !set_storage(creation, is_status))
        return false;
    BSV_SCOPED const hid_t dataset =
        H5Dcreate2(file, wanted->name, type, space, linking, creation, H5P_DEFAULT);
    return dataset >= 0 && (!is_status || attach_flags(dataset)) &&
           (!layout->for_matlab || bsv_set_matlab_class(dataset, matlab_class(wanted))) &&
           find_offset(dataset, space, offset);
}

static bool populate(hid_t file, const bsv_layout *layout, bsv_extents *extents) {
    for (int i = 0; i < layout->attribute_count; i++)
        if (!bsv_attach(file, &layout->attributes[i]))
            return false;
    /* The statuses lie before the results. A copy that is made from front to back while the job
     * runs then has the results of every item that it shows as solved. */
    for (int statuses = 1; statuses >= 0; statuses--)
        for (int i = 0; i < layout->dataset_count; i++) {
            const bsv_dataset *dataset = &layout->datasets[i];
            extents->item_bytes[i] = item_bytes(dataset);
            if ((dataset->content == BSV_STATUSES) == statuses &&
                !create_dataset(file, layout, dataset, &extents->offset[i]))
                return false;
        }
    if (layout->catalog)
        return bsv_catalog_write(file, layout->catalog, layout->for_matlab);
    if (layout->is_padded) {
        BSV_SCOPED const hid_t a = H5Dopen2(file, "A", H5P_DEFAULT);
        return bsv_attach(a, &(bsv_attribute){"batchsolve_sizes", .text = "/sizes"});
    }
    if (layout->sparse_shape.rank == 0)
        return true;
    BSV_SCOPED const hid_t group = H5Gopen2(file, "A", H5P_DEFAULT);
    return bsv_attach_values(group, "shape", H5T_NATIVE_INT64, 2, layout->sparse_shape.dims);
}

static bsv_code close_file(hid_t file, bool written, bsv_error *error) {
    const char *failure = "cannot write the HDF5 structure";
    const bsv_code code = written ? BSV_SUCCESS : BSV_FAIL_HDF5(error, BSV_FAILED, "%s", failure);
    if (file >= 0 && H5Fclose(file) < 0 && written)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "%s", failure);
    return code;
}

/* Selects HDF5's earliest file format. HDF5 1.8 can open it, and it has no "open for writing" flag
 * that a killed job would leave set. */
static hid_t access_properties(void) {
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (access >= 0 && H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V18) >= 0 &&
        H5Pset_alignment(access, ALIGN_FROM, PAGE) >= 0)
        return access;
    bsv_hdf5_release(&access);
    return H5I_INVALID_HID;
}

bsv_code bsv_layout_write(const char *file, const bsv_layout *layout, bsv_extents *extents,
                          bsv_error *error) {
    BSV_SCOPED const hid_t access = access_properties();
    BSV_SCOPED const hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    /* HDF5 wants a user block to be a multiple of the alignment. */
    const bool is_set =
        access >= 0 && (!layout->for_matlab ||
                        (H5Pset_alignment(access, ALIGN_FROM, BSV_MATLAB_HEADER_BYTES) >= 0 &&
                         H5Pset_userblock(creation, BSV_MATLAB_HEADER_BYTES) >= 0));
    const hid_t created = is_set ? H5Fcreate(file, H5F_ACC_TRUNC, creation, access) : -1;
    return close_file(created, created >= 0 && populate(created, layout, extents), error);
}

bsv_code bsv_layout_locate(const char *file, const bsv_layout *layout, bsv_extents *extents,
                           bsv_error *error) {
    BSV_SCOPED const hid_t opened = H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (int i = 0; i < layout->dataset_count; i++) {
        const bsv_dataset *wanted = &layout->datasets[i];
        const bsv_shape shape = bsv_dataset_shape(layout, wanted);
        if (bsv_shape_count(&shape) == 0)
            continue;
        BSV_SCOPED const hid_t dataset = H5Dopen2(opened, wanted->name, H5P_DEFAULT);
        BSV_SCOPED const hid_t type = H5Dget_type(dataset);
        BSV_SCOPED const hid_t space = H5Dget_space(dataset);
        BSV_SCOPED const hid_t wanted_type = type_of(layout, wanted);
        BSV_SCOPED const hid_t wanted_space = space_of(layout, wanted);
        extents->item_bytes[i] = item_bytes(wanted);
        if (H5Tequal(type, wanted_type) <= 0 || H5Sextent_equal(space, wanted_space) <= 0 ||
            !find_offset(dataset, space, &extents->offset[i]))
            return BSV_FAIL(error, BSV_INVALID, "it has no contiguous dataset /%s of %s %s",
                            wanted->name, bsv_dataset_type_name(wanted),
                            bsv_shape_text(&shape).text);
    }
    return BSV_SUCCESS;
}

bsv_code bsv_layout_update(const char *file, const bsv_attribute *attributes, int count,
                           bsv_error *error) {
    BSV_SCOPED const hid_t access = access_properties();
    const hid_t opened = access < 0 ? -1 : H5Fopen(file, H5F_ACC_RDWR, access);
    bool written = opened >= 0;
    for (int i = 0; written && i < count; i++)
        written = bsv_overwrite_attribute(opened, &attributes[i]);
    return close_file(opened, written, error);
}
