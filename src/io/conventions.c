#include "io/conventions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

bool bsv_take_octave_range(bsv_array *array, hid_t stored_type) {
    static const char *const members[] = {"base", "limit", "increment"};
    double range[3] = {0}, count = 0;
    if (H5Tget_class(stored_type) != H5T_COMPOUND || array->shape.rank != 0 ||
        !bsv_hdf5_attribute_number(array->dataset, "OCTAVE_RANGE_NELEM", &count) ||
        !(count >= 0 && count < 0x1p53))
        return false;
    BSV_SCOPED const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof range);
    for (size_t i = 0; i < 3; i++)
        if (H5Tget_member_index(stored_type, members[i]) < 0 ||
            H5Tinsert(type, members[i], i * sizeof *range, H5T_NATIVE_DOUBLE) < 0)
            return false;
    if (H5Dread(array->dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, range) < 0)
        return false;
    array->element.type = BSV_FLOAT64;
    array->shape = (bsv_shape){2, {(int64_t)count, 1}};
    array->decoding = (__typeof__(array->decoding)){true, false, .offset = range[0],
                                                    .step = range[2], .missing = NAN};
    return true;
}

/* MATLAB and Octave store an empty array as the list of its dimensions. */
static bsv_code take_empty(bsv_array *array, bsv_error *error) {
    int64_t dims[BSV_MAX_RANK];
    const int64_t rank = bsv_shape_count(&array->shape);
    if (rank > BSV_MAX_RANK ||
        H5Dread(array->dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, dims) < 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "it is marked as empty, but does not list its dimensions");
    array->shape.rank = (int)rank;
    for (int axis = 0; axis < rank; axis++)
        array->shape.dims[axis] = bsv_max(dims[rank - 1 - axis], 0);
    return bsv_shape_count(&array->shape) == 0
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID, "it is marked as empty, but is not");
}

static bsv_code take_packing(bsv_array *array, bsv_error *error) {
    __typeof__(array->decoding) how = {.has_data = true, .scale = 1, .missing = NAN};
    const bool is_scaled = bsv_hdf5_attribute_number(array->dataset, "scale_factor", &how.scale);
    const bool is_packed =
        bsv_hdf5_attribute_number(array->dataset, "add_offset", &how.offset) || is_scaled;
    const bool has_gaps = bsv_hdf5_attribute_number(array->dataset, "_FillValue", &how.missing) &&
                          !isnan(how.missing);
    if (bsv_type_is_complex(array->element.type))
        return is_packed
                   ? BSV_FAIL(
                         error, BSV_INVALID,
                         "it is complex and has a scale_factor or add_offset; save it unpacked")
                   : BSV_SUCCESS;
    how.applies = is_packed || has_gaps;
    array->decoding = how;
    return BSV_SUCCESS;
}

bsv_code bsv_apply_conventions(bsv_array *array, bsv_error *error) {
    char *class = bsv_hdf5_attribute_text(array->dataset, "MATLAB_class");
    const bool is_numeric = !class || !strcmp(class, "double") || !strcmp(class, "single") ||
                            !strcmp(class, "logical") || strstr(class, "int");
    const bsv_code code =
        is_numeric ? BSV_SUCCESS
                   : BSV_FAIL(error, BSV_INVALID,
                              "found MATLAB's class %s; expected a numeric array", class);
    free(class);
    BSV_TRY(code);
    if (H5Aexists(array->dataset, "MATLAB_empty") > 0 ||
        H5Aexists(array->dataset, "OCTAVE_EMPTY_MATRIX") > 0)
        return take_empty(array, error);
    return take_packing(array, error);
}
