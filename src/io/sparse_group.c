#include "io/sparse_group.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/system.h"

typedef enum { PLAIN, MATLAB, OCTAVE, DIALECTS } dialect;
static const char *const start_names[] = {"indptr", "jc", "cidx"}, *const index_names[] = {
                                                                       "indices", "ir", "ridx"};

static dialect dialect_of(hid_t group) {
    dialect found = PLAIN;
    while (found < DIALECTS && !bsv_hdf5_exists(group, start_names[found]))
        found++;
    return found;
}

bool bsv_is_sweep_group(hid_t object) {
    return H5Iget_type(object) == H5I_GROUP && bsv_hdf5_exists(object, "basis");
}

bool bsv_is_sparse_group(hid_t object) {
    return H5Iget_type(object) == H5I_GROUP && dialect_of(object) < DIALECTS;
}

/* Integers arrive as doubles, so indices that were saved as whole reals serve too. */
static bsv_code convert_indices(const bsv_array *array, const char *name, int64_t count,
                                int64_t *indices, bsv_error *error) {
    if (bsv_array_read(array, 0, count, indices, error)) {
        bsv_error_prefix(error, "%s", name);
        return error->code = BSV_INVALID;
    }
    for (int64_t i = count - 1; i >= 0; i--) { /* in place: backwards, as floats are narrower */
        double value = 0;
        float single = 0;
        if (bsv_type_is_double(array->element.type)) {
            memcpy(&value, indices + i, sizeof value);
        } else {
            memcpy(&single, (char *)indices + i * (int64_t)sizeof single, sizeof single);
            value = single;
        }
        if (!(fabs(value) < 0x1p62) || value != floor(value))
            return BSV_FAIL(error, BSV_INVALID, "%s[%" PRId64 "] is %g; expected an index", name, i,
                            value);
        indices[i] = (int64_t)value;
    }
    return BSV_SUCCESS;
}

/* A row or a column, as MATLAB stores a vector, counts as a list. The caller frees `*indices`. */
static bsv_code read_indices(hid_t group, const char *name, int64_t **indices, int64_t *count,
                             bsv_error *error) {
    bsv_array array = {0};
    bsv_code code = bsv_array_open_member(&array, group, name, error);
    *count = bsv_shape_count(&array.shape);
    const bsv_shape *shape = &array.shape;
    const bool is_list =
        shape->rank == 1 || (shape->rank == 2 && bsv_min(shape->dims[0], shape->dims[1]) <= 1);
    if (code == BSV_SUCCESS &&
        (!is_list || *count > INT32_MAX || bsv_type_is_complex(array.element.type)))
        code = BSV_FAIL(error, BSV_INVALID,
                        "%s has shape %s; expected one list of fewer than 2^31 integers, which the "
                        "whole batch shares",
                        name, bsv_shape_text(shape).text);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(*count * (int64_t)sizeof **indices, (void **)indices, error);
    if (code == BSV_SUCCESS)
        code = convert_indices(&array, name, *count, *indices, error);
    bsv_array_close(&array);
    return code;
}

/* The first of `names` that the group has, or an invalid identifier. */
static hid_t open_attribute(hid_t group, const char *const *names) {
    for (; *names; names++)
        if (H5Aexists(group, *names) > 0)
            return H5Aopen(group, *names, H5P_DEFAULT);
    return H5I_INVALID_HID;
}

static int64_t attribute_length(hid_t attribute) {
    BSV_SCOPED const hid_t space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space);
}

static bsv_code read_format(hid_t group, bool *by_columns, bsv_error *error) {
    const char *const *name = (const char *[]){"format", "encoding-type", "h5sparse_format", NULL};
    while (*name && H5Aexists(group, *name) <= 0)
        name++;
    if (!*name)
        return BSV_SUCCESS;
    char *text = bsv_hdf5_attribute_text(group, *name);
    bsv_text format = {""};
    bsv_append(format.text, sizeof format.text, "%s", text ? text : "");
    free(text);
    *by_columns = strncasecmp(format.text, "csc", 3) == 0;
    if (*by_columns || strncasecmp(format.text, "csr", 3) == 0)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID, "its format is '%s'; expected the text csr or csc",
                    format.text);
}

static bsv_code read_size(hid_t group, bsv_stored_pattern *stored, bsv_error *error) {
    BSV_SCOPED const hid_t attribute =
        open_attribute(group, (const char *[]){"shape", "h5sparse_shape", NULL});
    int64_t size[2] = {stored->indptr_length - 1, stored->indptr_length - 1};
    if (attribute >= 0 &&
        (attribute_length(attribute) != 2 || H5Aread(attribute, H5T_NATIVE_INT64, size) < 0))
        return BSV_FAIL(
            error, BSV_INVALID,
            "its attribute shape must be two integers, the rows and columns of one matrix");
    stored->rows = size[0];
    stored->columns = size[1];
    return BSV_SUCCESS;
}

static bsv_code describe(hid_t group, bsv_stored_pattern *stored, bsv_array *data,
                         bsv_error *error) {
    const char *name = bsv_hdf5_exists(group, "basis") ? "basis" : "data";
    BSV_TRY(read_format(group, &stored->by_columns, error));
    BSV_TRY(read_size(group, stored, error));
    BSV_TRY(bsv_array_open_member(data, group, name, error));
    const bsv_shape *shape = &data->shape;
    if (shape->rank < 1 || shape->rank == BSV_MAX_RANK ||
        shape->dims[shape->rank - 1] != stored->indices_length)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has shape %s; expected (..., %" PRId64
                        "): any batch axes, then a value for each of indices",
                        name, bsv_shape_text(shape).text, stored->indices_length);
    return BSV_SUCCESS;
}

/* One matrix by columns, whose arrays may have spare room, or be missing if it is all zeros. */
static bsv_code describe_single(hid_t group, dialect writer, bsv_stored_pattern *stored,
                                const int64_t *starts, bsv_array *data, bsv_error *error) {
    double rows = -1;
    if (writer == MATLAB) {
        bsv_hdf5_attribute_number(group, "MATLAB_sparse", &rows);
    } else {
        BSV_SCOPED const hid_t dataset = H5Dopen2(group, "nr", H5P_DEFAULT);
        BSV_SCOPED const hid_t space = H5Dget_space(dataset);
        if (H5Sget_simple_extent_npoints(space) != 1 ||
            H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &rows) < 0)
            rows = -1;
    }
    if (!(rows >= 0 && rows < 0x1p62) || stored->indptr_length < 1)
        return BSV_FAIL(error, BSV_INVALID,
                        "it is sparse, but does not say how many rows and columns it has");
    stored->by_columns = true;
    stored->rows = (int64_t)rows;
    stored->columns = stored->indptr_length - 1;
    stored->indices_length = bsv_clamp(starts[stored->columns], 0, stored->indices_length);
    *data = (bsv_array){.element.type = BSV_FLOAT64, .descriptor = -1, .chunk_rows = 1};
    if (bsv_hdf5_exists(group, "data"))
        BSV_TRY(bsv_array_open_member(data, group, "data", error));
    if (stored->indices_length > (data->dataset > 0 ? bsv_shape_count(&data->shape) : 0))
        return BSV_FAIL(error, BSV_INVALID, "it has %" PRId64 " indices, and fewer values",
                        stored->indices_length);
    data->shape = (bsv_shape){1, {stored->indices_length}};
    return BSV_SUCCESS;
}

bsv_code bsv_sparse_group_open(hid_t group, bsv_stored_part part, bsv_pattern *pattern,
                               bsv_gather *gather, bsv_array *data, bsv_error *error) {
    const dialect writer = (dialect)bsv_min(dialect_of(group), OCTAVE);
    bsv_stored_pattern stored = {.part = part};
    int64_t *indptr = NULL, *indices = NULL;
    bsv_code code = read_indices(group, start_names[writer], &indptr, &stored.indptr_length, error);
    if (code == BSV_SUCCESS && (writer == PLAIN || bsv_hdf5_exists(group, index_names[writer])))
        code = read_indices(group, index_names[writer], &indices, &stored.indices_length, error);
    if (code == BSV_SUCCESS)
        code = writer == PLAIN ? describe(group, &stored, data, error)
                               : describe_single(group, writer, &stored, indptr, data, error);
    stored.indptr = indptr;
    stored.indices = indices;
    if (code == BSV_SUCCESS)
        code = bsv_pattern_clean(&stored, pattern, gather, error);
    free(indptr);
    free(indices);
    return code;
}
