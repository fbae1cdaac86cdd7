#include "io/catalog_row.h"

#include <stdlib.h>
#include <string.h>

#include "io/array.h"
#include "io/container_view.h"
#include "io/record.h"

enum { LONGEST_TEXT = 255 }; /* a longer text is no label, and would widen its whole column */

/* netCDF's own attributes start with an underscore. */
static bsv_code add_attribute(bsv_catalog *catalog, int64_t row, bsv_attribute value,
                              bsv_error *error) {
    static const char *const own[] = {BSV_FILE_COLUMN,   BSV_PATH_COLUMN,   BSV_VERSION_COLUMN,
                                      BSV_SAMPLE_COLUMN, BSV_LENGTH_COLUMN, "."};
    if (*value.name == '_' || (value.text && strlen(value.text) > LONGEST_TEXT))
        return BSV_SUCCESS;
    bsv_text name = {""};
    bsv_append(name.text, sizeof name.text, "%.200s", value.name);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcmp(value.name, own[i]) == 0)
            bsv_append(name.text, sizeof name.text, "_attribute");
    for (char *slash; (slash = strchr(name.text, '/'));)
        *slash = '_';
    value.name = name.text;
    return bsv_catalog_put(catalog, row, &value, error);
}

static bsv_code add_root_attributes(bsv_catalog *catalog, int64_t row, bsv_file *file,
                                    bsv_error *error) {
    bsv_record record;
    bsv_code code = BSV_SUCCESS;
    BSV_SCOPED const hid_t opened = bsv_open_arrays(&(bsv_files){0}, file, error);
    if (!bsv_record_read_open(opened, &record))
        code = BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the attributes of %s", file->name);
    for (int i = 0; code == BSV_SUCCESS && i < record.count; i++)
        code = add_attribute(catalog, row, record.attributes[i], error);
    bsv_record_free(&record);
    return code;
}

static bsv_code add_scalar(bsv_catalog *catalog, int64_t row, bsv_file *file,
                           const bsv_variable *variable, bsv_error *error) {
    bsv_resolver resolver = {0};
    bsv_array array = {0};
    double stored = 0;
    BSV_SCOPED_OBJECT bsv_object object;
    bsv_code code = BSV_SUCCESS;
    if (bsv_object_open(&resolver.files, file, variable->name.text, &object, error) ||
        bsv_array_open(&array, &resolver, &object, error) ||
        bsv_array_read(&array, 0, 1, &stored, error))
        code = bsv_error_prefix(error, "%s: %s", file->name, variable->name.text);
    bsv_array_close(&array);
    BSV_TRY(code);
    const double number = bsv_load_real(variable->numbers.type, &stored, 0);
    const bool is_integer = variable->numbers.kind != 'f' && number > -0x1p53 && number < 0x1p53;
    return add_attribute(catalog, row,
                         (bsv_attribute){variable->name.text, .is_integer = is_integer,
                                         .integer = is_integer ? (int64_t)number : 0,
                                         .real = number},
                         error);
}

static bsv_code add_scalars(bsv_catalog *catalog, int64_t row, bsv_file *file, bsv_error *error) {
    for (int64_t i = 0; i < file->container->count; i++) {
        const bsv_variable *each = &file->container->variables[i];
        if (*each->name.text && !*each->fault.text && !strchr(each->name.text, '/') &&
            bsv_shape_count(&each->numbers.shape) == 1 && !bsv_type_is_complex(each->numbers.type))
            BSV_TRY(add_scalar(catalog, row, file, each, error));
    }
    return BSV_SUCCESS;
}

/* Whether a link or a virtual dataset leads to a file that no option names. */
static bool leads_to_other_files(const bsv_source_set *set) {
    const bsv_files *files = &set->resolver.files;
    for (int64_t k = 0; k < files->count; k++) {
        bool is_named = files->list[k] == set->file;
        for (BSV_EACH_INPUT(i, &set->problem))
            is_named |= set->sources[i].location.names_file &&
                        strcmp(set->sources[i].location.file, files->list[k]->name) == 0;
        if (!is_named)
            return true;
    }
    return false;
}

bsv_code bsv_catalog_add_file(bsv_catalog *catalog, int64_t row, const bsv_source_set *set,
                              bsv_error *error) {
    bsv_file *file = set->file;
    char path[PATH_MAX];
    if (!realpath(file->name, path))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", file->name);
    int64_t sample = 0;
    if (!leads_to_other_files(set)) /* or its bytes would say nothing of its numbers */
        BSV_TRY(bsv_sample_file(file, &sample, error));
    const bsv_attribute own[] = {
        {BSV_FILE_COLUMN, .text = file->name},
        {BSV_PATH_COLUMN, .text = path},
        {BSV_VERSION_COLUMN, .is_integer = true, .integer = bsv_version_of_stamp(&file->stamp)},
        {BSV_SAMPLE_COLUMN, .is_integer = true, .integer = sample}};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        BSV_TRY(bsv_catalog_put(catalog, row, &own[i], error));
    return file->container ? add_scalars(catalog, row, file, error)
                           : add_root_attributes(catalog, row, file, error);
}
