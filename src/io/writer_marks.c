#include "io/writer_marks.h"

#include <stdlib.h>
#include <string.h>

#include "base/posix.h"
#include "io/dimensions.h"
#include "io/hdf5_file.h"
#include "io/record.h"

static bool root_has(hid_t object, const char *attribute) {
    return H5Aexists_by_name(object, "/", attribute, H5P_DEFAULT) > 0;
}

bool bsv_is_by_batchsolve(hid_t object) {
    return root_has(object, "command") && root_has(object, "version");
}

bool bsv_is_in_output(hid_t object) {
    return root_has(object, "format_version") && root_has(object, "operation");
}

static bool is_column_major_result(hid_t object) {
    if (!bsv_is_in_output(object))
        return false;
    BSV_SCOPED const hid_t root = H5Gopen2(object, "/", H5P_DEFAULT);
    char *options = bsv_hdf5_attribute_text(root, "options");
    const bool says_column = options && bsv_options_say_column(options);
    free(options);
    return says_column;
}

static bool is_in_octave_variable(const bsv_object *object) {
    char parent[PATH_MAX] = "";
    const char *path = object->path;
    bsv_append(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    return *parent && H5Aexists_by_name(object->id, parent, "OCTAVE_NEW_FORMAT", H5P_DEFAULT) > 0;
}

/* Returns the Julia package that wrote the file, or NULL. Those packages put a signature in the
 * user block, which comes before HDF5's own bytes. */
static const char *signed_by(hid_t object) {
    static const char *const signatures[][2] = {{"HDF5-based Julia Data Format", "JLD2"},
                                                {"Julia data file (HDF5)", "JLD"}};
    char start[32] = "";
    int descriptor = -1;
    bsv_error unused;
    if (bsv_hdf5_descriptor(object, &descriptor, &unused) ||
        !bsv_read_at(descriptor, start, sizeof start, 0))
        return NULL;
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (strncmp(start, signatures[i][0], strlen(signatures[i][0])) == 0)
            return signatures[i][1];
    return NULL;
}

const char *bsv_column_major_writer(const bsv_object *object) {
    if (H5Aexists(object->id, "MATLAB_class") > 0)
        return "MATLAB";
    if (is_in_octave_variable(object))
        return "Octave";
    /* anndata's format is by rows, also when R writes it. */
    if (H5Aexists(object->id, "rhdf5-NA.OK") > 0 && H5Aexists(object->id, "encoding-type") <= 0)
        return "R";
    if (is_column_major_result(object->id))
        return "batchsolve --order column";
    return object->file->container ? NULL : signed_by(object->id);
}

/* TRIQS and ALPS set the attribute __complex__. The names of the dimension are those that the
 * option auto_complex of netCDF4 recognizes. */
bool bsv_holds_pairs(hid_t dataset, const bsv_shape *shape) {
    if (shape->rank == 0 || shape->dims[shape->rank - 1] != 2)
        return false;
    if (H5Aexists(dataset, "__complex__") > 0)
        return true;
    const bsv_text last = bsv_dimension_name(dataset, shape->rank - 1);
    return !strcmp(last.text, "complex") || !strcmp(last.text, "ri") ||
           !strcmp(last.text, "_pfnc_complex");
}

/* Returns the type of the Octave variable whose value is at `path`, to be freed, or NULL. The value
 * does not say what it is, but the dataset `type` beside it does. */
static char *octave_type(hid_t file, const char *path) {
    char beside[PATH_MAX] = "";
    const char *slash = strrchr(path, '/');
    if (!slash || strcmp(slash, "/value") != 0)
        return NULL;
    bsv_append(beside, sizeof beside, "%.*s/type", (int)(slash - path), path);
    BSV_SCOPED const hid_t dataset =
        bsv_hdf5_exists(file, beside) ? H5Dopen2(file, beside, H5P_DEFAULT) : H5I_INVALID_HID;
    return dataset < 0 ? NULL : bsv_hdf5_dataset_text(dataset);
}

bool bsv_is_text_as_numbers(hid_t file, const char *path, hid_t object) {
    char *class = bsv_hdf5_attribute_text(object, "MATLAB_class"), *type = octave_type(file, path);
    const bool is_text = (class && !strcmp(class, "char")) || (type && strstr(type, "string"));
    free(class);
    free(type);
    return is_text;
}
