#include "io/sparse_group.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/system.h"
#include "io/writer_marks.h"

const char *const bsv_sparse_format_names[] = {"", "csr", "csc", NULL};

typedef enum { PLAIN, MATLAB, OCTAVE, DIALECTS } dialect;
static const char *const start_names[] = {"indptr", "jc", "cidx"}, *const index_names[] = {
                                                                       "indices", "ir", "ridx"};

/* A group while it is read. */
typedef struct {
    bsv_resolver *resolver;
    const bsv_object *group;
    bsv_sparse_group *found;
    bsv_stored_pattern stored;
} reading;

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

/* Reads `count` indices. An array delivers integers as doubles, so indices that were saved as
 * floating-point numbers work too, if they are whole. */
static bsv_code convert_indices(const bsv_array *array, const char *name, int64_t count,
                                int64_t *indices, bsv_error *error) {
    if (bsv_array_read(array, 0, count, indices, error)) {
        bsv_error_prefix(error, "%s", name);
        return error->code = BSV_INVALID;
    }
    for (int64_t i = count - 1; i >= 0; i--) { /* in place: backwards, as floats are narrower */
        double value = 0;
        float single = 0;
        if (bsv_type_is_double(array->type)) {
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
static bsv_code read_indices(const reading *self, const char *name, int64_t **indices,
                             int64_t *count, bsv_error *error) {
    bsv_array array = {0};
    bsv_code code = bsv_array_open_member(&array, self->resolver, self->group, name, error);
    *count = bsv_shape_count(&array.shape);
    const bsv_shape *shape = &array.shape;
    const bool is_list =
        shape->rank == 1 || (shape->rank == 2 && bsv_min(shape->dims[0], shape->dims[1]) <= 1);
    if (code == BSV_SUCCESS && (!is_list || *count > INT32_MAX || bsv_type_is_complex(array.type)))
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

/* The first of `names` that is an attribute of the group, or NULL. */
static const char *first_attribute(hid_t group, const char *const *names) {
    while (*names && H5Aexists(group, *names) <= 0)
        names++;
    return *names;
}

/* Whether `import` made the group from Matrix Market files. It completes their triangles, whereas
 * it stores CSR arrays and triplets as they are. */
static bool is_from_matrix_market(hid_t group) {
    if (!bsv_is_by_batchsolve(group) || !bsv_hdf5_exists(group, "/sources"))
        return false;
    BSV_SCOPED const hid_t root = H5Gopen2(group, "/", H5P_DEFAULT);
    char *command = bsv_hdf5_attribute_text(root, "command");
    const bool is_so = command && !strstr(command, "--indptr") && !strstr(command, "triplets");
    free(command);
    return is_so;
}

/* Whether the writer is known to store both triangles. SciPy's matrices have both, also as anndata,
 * h5sparse and save_npz store them. An attribute `format` alone proves nothing, as any program may
 * write it. */
static bool is_known_whole(hid_t group) {
    char *uplo = bsv_hdf5_attribute_text(group, "uplo");
    const bool says_full = uplo && strcmp(uplo, "full") == 0;
    free(uplo);
    return says_full || bsv_hdf5_exists(group, "format") || is_from_matrix_market(group) ||
           first_attribute(group, (const char *[]){"encoding-type", "h5sparse_format", NULL});
}

/* Finds whether the group is CSR or CSC: from an attribute, from a dataset as in SciPy's save_npz,
 * or else from what the user `said`. */
static bsv_code read_format(reading *self, bsv_sparse_format said, bsv_error *error) {
    const hid_t group = self->group->id;
    const char *attribute = first_attribute(
        group, (const char *[]){"format", "encoding-type", "h5sparse_format", NULL});
    self->found->names_format = attribute || bsv_hdf5_exists(group, "format");
    self->stored.by_columns = said == BSV_SPARSE_CSC;
    if (!self->found->names_format)
        return BSV_SUCCESS;
    BSV_SCOPED_OBJECT bsv_object dataset = {.id = H5I_INVALID_HID};
    if (!attribute)
        BSV_TRY(
            bsv_object_open_member(&self->resolver->files, self->group, "format", &dataset, error));
    char *text =
        attribute ? bsv_hdf5_attribute_text(group, attribute) : bsv_hdf5_dataset_text(dataset.id);
    bsv_text format = {""};
    bsv_append(format.text, sizeof format.text, "%s", text ? text : "");
    free(text);
    self->stored.by_columns = strncasecmp(format.text, "csc", 3) == 0;
    if (self->stored.by_columns || strncasecmp(format.text, "csr", 3) == 0)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID, "its format is '%s'; expected the text csr or csc",
                    format.text);
}

static bsv_code read_size(reading *self, bsv_error *error) {
    const hid_t group = self->group->id;
    const char *name = first_attribute(group, (const char *[]){"shape", "h5sparse_shape", NULL});
    int64_t size[2] = {self->stored.indptr_length - 1, self->stored.indptr_length - 1}, count = 2;
    if (name) {
        BSV_SCOPED const hid_t attribute = H5Aopen(group, name, H5P_DEFAULT);
        count = bsv_hdf5_attribute_length(attribute);
        if (count == 2 && H5Aread(attribute, H5T_NATIVE_INT64, size) < 0)
            count = 0;
    } else if (bsv_hdf5_exists(group, "shape")) {
        int64_t *listed = NULL;
        const bsv_code code = read_indices(self, "shape", &listed, &count, error);
        if (code == BSV_SUCCESS && count == 2)
            memcpy(size, listed, sizeof size);
        free(listed);
        BSV_TRY(code);
    }
    if (count != 2)
        return BSV_FAIL(error, BSV_INVALID,
                        "its %s shape must be two integers, the rows and columns of one matrix",
                        name ? "attribute" : "dataset");
    self->stored.rows = size[0];
    self->stored.columns = size[1];
    return BSV_SUCCESS;
}

static bsv_code describe(reading *self, bsv_sparse_format said, bsv_array *data, bsv_error *error) {
    const bsv_stored_pattern *stored = &self->stored;
    const char *name = bsv_hdf5_exists(self->group->id, "basis") ? "basis" : "data";
    self->found->is_known_whole = is_known_whole(self->group->id);
    BSV_TRY(read_format(self, said, error));
    BSV_TRY(read_size(self, error));
    BSV_TRY(bsv_array_open_member(data, self->resolver, self->group, name, error));
    const bsv_shape *shape = &data->shape;
    if (shape->rank < 1 || shape->rank == BSV_MAX_RANK ||
        shape->dims[shape->rank - 1] != stored->indices_length)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has shape %s; expected (..., %" PRId64
                        "): any batch axes, then a value for each of indices",
                        name, bsv_shape_text(shape).text, stored->indices_length);
    return BSV_SUCCESS;
}

/* Describes a sparse matrix of MATLAB or Octave, which is a single CSC matrix. Its arrays may have
 * spare room at the end, or be missing if the matrix is all zeros. */
static bsv_code describe_single(reading *self, dialect writer, const int64_t *starts,
                                bsv_array *data, bsv_error *error) {
    const hid_t group = self->group->id;
    bsv_stored_pattern *stored = &self->stored;
    self->found->names_format = self->found->is_known_whole = true;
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
    *data = (bsv_array){.type = BSV_FLOAT64, .stored = {.chunk_rows = 1, .layout = ""}};
    if (bsv_hdf5_exists(group, "data"))
        BSV_TRY(bsv_array_open_member(data, self->resolver, self->group, "data", error));
    if (stored->indices_length > (data->storage ? bsv_shape_count(&data->shape) : 0))
        return BSV_FAIL(error, BSV_INVALID, "it has %" PRId64 " indices, and fewer values",
                        stored->indices_length);
    data->shape = (bsv_shape){1, {stored->indices_length}};
    return BSV_SUCCESS;
}

bsv_code bsv_sparse_group_open(bsv_resolver *resolver, const bsv_object *object,
                               bsv_stored_part part, bsv_sparse_format format,
                               bsv_sparse_group *group, bsv_array *data, bsv_error *error) {
    const dialect writer = (dialect)bsv_min(dialect_of(object->id), OCTAVE);
    reading self = {resolver, object, group, {.part = part}};
    bsv_stored_pattern *stored = &self.stored;
    int64_t *indptr = NULL, *indices = NULL;
    bsv_code code =
        read_indices(&self, start_names[writer], &indptr, &stored->indptr_length, error);
    if (code == BSV_SUCCESS &&
        (writer == PLAIN || bsv_hdf5_exists(object->id, index_names[writer])))
        code = read_indices(&self, index_names[writer], &indices, &stored->indices_length, error);
    if (code == BSV_SUCCESS)
        code = writer == PLAIN ? describe(&self, format, data, error)
                               : describe_single(&self, writer, indptr, data, error);
    if (code == BSV_SUCCESS && format != BSV_SPARSE_UNSAID &&
        stored->by_columns != (format == BSV_SPARSE_CSC))
        code = BSV_FAIL(error, BSV_INVALID, "it says that it is %s, and --sparse-format is %s",
                        stored->by_columns ? "csc" : "csr", bsv_sparse_format_names[format]);
    stored->indptr = indptr;
    stored->indices = indices;
    if (code == BSV_SUCCESS)
        code = bsv_pattern_clean(stored, &group->pattern, &group->gather, error);
    if (code == BSV_SUCCESS)
        group->part = bsv_pattern_part(&group->pattern);
    free(indptr);
    free(indices);
    return code;
}

void bsv_sparse_group_free(bsv_sparse_group *group) {
    bsv_pattern_free(&group->pattern);
    free(group->gather.moves);
}
