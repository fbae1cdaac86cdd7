#include "io/container_view.h"

#include <hdf5_hl.h>
#include <string.h>

#include "base/system.h"
#include "formats/open.h"
#include "io/hdf5_file.h"

/* Booleans are told apart as h5py stores them, because a mask is never taken for the matrix. */
static hid_t type_of(const bsv_npy *numbers) {
    if (numbers->kind != 'b')
        return bsv_hdf5_type(numbers->type, "r", "i");
    const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    if (H5Tenum_insert(type, "FALSE", &(int8_t){0}) >= 0 &&
        H5Tenum_insert(type, "TRUE", &(int8_t){1}) >= 0)
        return type;
    bsv_hdf5_release(&type);
    return H5I_INVALID_HID;
}

static bool mark_sparse(hid_t view, const bsv_variable *data, bool is_by_matlab) {
    bsv_text group = data->name;
    *strrchr(group.text, '/') = '\0';
    const long long size[] = {data->sparse_size[0], data->sparse_size[1]};
    return H5LTset_attribute_string(view, group.text, "format", data->sparse_format) >= 0 &&
           H5LTset_attribute_string(view, group.text, "uplo", "full") >= 0 &&
           H5LTset_attribute_long_long(view, group.text, "shape", size, 2) >= 0 &&
           (!is_by_matlab ||
            H5LTset_attribute_string(view, group.text, "MATLAB_class", "double") >= 0);
}

static bool show(hid_t view, const bsv_variable *variable, bool is_by_matlab) {
    const char *name = variable->name.text;
    const bsv_shape *shape = &variable->numbers.shape;
    hsize_t dims[BSV_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        dims[axis] = (hsize_t)shape->dims[axis];
    BSV_SCOPED const hid_t space = H5Screate_simple(shape->rank, dims, NULL);
    BSV_SCOPED const hid_t type = type_of(&variable->numbers);
    BSV_SCOPED const hid_t linking = H5Pcreate(H5P_LINK_CREATE);
    if (H5Pset_create_intermediate_group(linking, 1) < 0)
        return false;
    BSV_SCOPED const hid_t dataset =
        H5Dcreate2(view, name, type, space, linking, H5P_DEFAULT, H5P_DEFAULT);
    if (dataset < 0 ||
        (is_by_matlab && H5LTset_attribute_string(view, name, "MATLAB_class", "double") < 0))
        return false;
    return !*variable->sparse_format || !strchr(name, '/') ||
           mark_sparse(view, variable, is_by_matlab);
}

static bsv_code make_view(bsv_file *file, bsv_error *error) {
    const bsv_container *container = file->container;
    bsv_text name = {""}; /* HDF5 tells files in memory apart by their names */
    bsv_append(name.text, sizeof name.text, "/dev/null/%p", (void *)file);
    BSV_SCOPED const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (H5Pset_fapl_core(access, 1 << 14, false) < 0 ||
        (file->view = H5Fcreate(name.text, H5F_ACC_TRUNC, H5P_DEFAULT, access)) < 0)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot list its arrays");
    for (const bsv_variable *each = container->variables;
         each < container->variables + container->count; each++)
        if (*each->name.text && !show(file->view, each, container->is_by_matlab))
            return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot list its array %s", each->name.text);
    return bsv_file_check(file, container->descriptor, error);
}

/* Opens a file that HDF5 has refused with `error`, which stays unless the file is a container. */
static void open_container(const bsv_files *files, bsv_file *file, bsv_error *error) {
    const int64_t limit = files->memory_limit ? files->memory_limit : bsv_host_memory() / 2;
    bsv_error fault;
    if (!bsv_container_open(file->name, limit, &file->container, &fault) &&
        (!file->container || !make_view(file, &fault)))
        return;
    if (file->container)
        bsv_error_set(error, fault.code, "%s: %s", file->name, fault.message);
    bsv_file_close_container(file);
}

hid_t bsv_open_arrays(const bsv_files *files, bsv_file *file, bsv_error *error) {
    if (file->view <= 0) {
        const hid_t opened = bsv_open_stamped_hdf5(file, error);
        if (opened >= 0 && !(files->keeps_first_open && file == files->list[0]))
            return opened;
        if (opened >= 0)
            file->view = opened;
        else if (S_ISREG(file->stamp.st_mode))
            open_container(files, file, error);
        if (file->view <= 0)
            return H5I_INVALID_HID;
    }
    if (H5Iinc_ref(file->view) > 0)
        return file->view;
    (void)BSV_FAIL_HDF5(error, BSV_FAILED, "cannot open %s", file->name);
    return H5I_INVALID_HID;
}
