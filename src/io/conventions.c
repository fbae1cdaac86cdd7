#include "io/conventions.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

bool bsv_take_octave_range(bsv_array *array, const bsv_object *dataset) {
    static const char *const members[] = {"base", "limit", "increment"};
    double range[3] = {0}, count = 0;
    if (!bsv_hdf5_attribute_number(dataset->id, "OCTAVE_RANGE_NELEM", &count) ||
        !(count >= 0 && count < 0x1p53))
        return false;
    BSV_SCOPED const hid_t stored = H5Dget_type(dataset->id);
    BSV_SCOPED const hid_t space = H5Dget_space(dataset->id);
    if (H5Tget_class(stored) != H5T_COMPOUND || H5Sget_simple_extent_npoints(space) != 1)
        return false;
    BSV_SCOPED const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof range);
    for (size_t i = 0; i < 3; i++)
        if (H5Tget_member_index(stored, members[i]) < 0 ||
            H5Tinsert(type, members[i], i * sizeof *range, H5T_NATIVE_DOUBLE) < 0)
            return false;
    if (H5Dread(dataset->id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, range) < 0)
        return false;
    *array = (bsv_array){.shape = {2, {(int64_t)count, 1}},
                         .type = BSV_FLOAT64,
                         .stored = {.column_major = "Octave", .chunk_rows = 1, .layout = "a range"},
                         .start = range[0],
                         .step = range[2]};
    return true;
}

bsv_code bsv_check_matlab_class(hid_t dataset, bsv_error *error) {
    char *class = bsv_hdf5_attribute_text(dataset, "MATLAB_class");
    const bool is_numeric = !class || !strcmp(class, "double") || !strcmp(class, "single") ||
                            !strcmp(class, "logical") || strstr(class, "int");
    const bsv_code code =
        is_numeric ? BSV_SUCCESS
                   : BSV_FAIL(error, BSV_INVALID,
                              "found MATLAB's class %s; expected a numeric array", class);
    free(class);
    return code;
}

bsv_code bsv_take_empty(bsv_array *array, hid_t dataset, bsv_error *error) {
    if (H5Aexists(dataset, "MATLAB_empty") <= 0 && H5Aexists(dataset, "OCTAVE_EMPTY_MATRIX") <= 0)
        return BSV_SUCCESS;
    int64_t dims[BSV_MAX_RANK];
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    const int64_t rank = H5Sget_simple_extent_npoints(space);
    if (rank < 0 || rank > BSV_MAX_RANK ||
        H5Dread(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, dims) < 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "it is marked as empty, but does not list its dimensions");
    array->shape.rank = (int)rank;
    for (int axis = 0; axis < rank; axis++)
        array->shape.dims[axis] = bsv_max(dims[rank - 1 - axis], 0);
    return bsv_shape_count(&array->shape) == 0
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID, "it is marked as empty, but is not");
}
