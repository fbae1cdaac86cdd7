#include "io/record.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "io/hdf5_support.h"

/* Attributes that users have added and that cannot be read are passed over. */
static herr_t take(hid_t root, const char *name, const H5A_info_t *info, void *context) {
    (void)info;
    bsv_record *record = context;
    BSV_SCOPED const hid_t attribute = H5Aopen(root, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t type = H5Aget_type(attribute);
    if (bsv_hdf5_attribute_length(attribute) != 1)
        return 0;
    void *longer =
        reallocarray(record->attributes, (size_t)record->count + 1, sizeof *record->attributes);
    if (!longer)
        return -1;
    record->attributes = longer;
    const H5T_class_t kind = H5Tget_class(type);
    bsv_attribute found = {.is_integer = kind == H5T_INTEGER || kind == H5T_ENUM};
    bool is_read = false;
    if (kind == H5T_STRING) {
        found.text = bsv_hdf5_attribute_text(root, name);
        is_read = found.text != NULL;
    } else if (found.is_integer) {
        is_read = H5Aread(attribute, H5T_NATIVE_INT64, &found.integer) >= 0;
    } else if (kind == H5T_FLOAT) {
        is_read = H5Aread(attribute, H5T_NATIVE_DOUBLE, &found.real) >= 0;
    }
    if (!is_read)
        return 0;
    found.name = strdup(name);
    record->attributes[record->count++] = found;
    return found.name ? 0 : -1;
}

bool bsv_record_read_open(int64_t file, bsv_record *record) {
    *record = (bsv_record){0};
    return file >= 0 && H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_INC, NULL, take, record) >= 0;
}

bsv_code bsv_record_read(const char *file, bsv_record *record, bsv_error *error) {
    BSV_SCOPED const hid_t opened = H5Fopen(file, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (!bsv_record_read_open(opened, record))
        return BSV_FAIL_HDF5(error, BSV_INVALID,
                             "it is not an output of batchsolve, or is damaged");
    return BSV_SUCCESS;
}

void bsv_record_free(bsv_record *record) {
    for (int i = 0; i < record->count; i++) {
        free((char *)record->attributes[i].name);
        free((char *)record->attributes[i].text);
    }
    free(record->attributes);
    *record = (bsv_record){0};
}

static const bsv_attribute *find(const bsv_record *record, const char *name) {
    for (int i = 0; i < record->count; i++)
        if (strcmp(record->attributes[i].name, name) == 0)
            return &record->attributes[i];
    return NULL;
}

bsv_code bsv_record_check_format(const bsv_record *record, bsv_error *error) {
    const double format = bsv_record_number(record, "format_version");
    if (format < 1 || !*bsv_record_text(record, "operation"))
        return BSV_FAIL(error, BSV_INVALID, "it is not an output of batchsolve");
    if (format > BSV_FORMAT_VERSION)
        return BSV_FAIL(
            error, BSV_INVALID,
            "it has format %g, from batchsolve %s, and this version reads up to format %d", format,
            bsv_record_text(record, "version"), BSV_FORMAT_VERSION);
    return BSV_SUCCESS;
}

bool bsv_options_say_column(const char *options) {
    json_t *parsed = json_loads(options, 0, NULL);
    const char *order = json_string_value(json_object_get(parsed, "order"));
    const bool says_column = order && strcmp(order, "column") == 0;
    json_decref(parsed);
    return says_column;
}

const char *bsv_record_text(const bsv_record *record, const char *name) {
    const bsv_attribute *found = find(record, name);
    return found && found->text ? found->text : "";
}

double bsv_record_number(const bsv_record *record, const char *name) {
    const bsv_attribute *found = find(record, name);
    if (!found)
        return 0;
    return found->is_integer ? (double)found->integer : found->real;
}
