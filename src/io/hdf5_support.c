#include "io/hdf5_support.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/io.h"
#include "io/lzf_filter.h"

static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

bsv_code bsv_io_start(bsv_error *error) {
    /* flock fails on some cluster file systems, and would shut out readers of a partial file. */
    if (setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set HDF5_USE_FILE_LOCKING");
    /* HDF5's exit handler can crash on a file whose closing failed. It is not needed, as the
     * program closes its own files. */
    H5dont_atexit();
    if (H5open() < 0 || H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0 || !bsv_register_lzf())
        return BSV_FAIL(error, BSV_FAILED, "cannot start the HDF5 library");
    return BSV_SUCCESS;
}

bsv_text bsv_io_library_versions(void) {
    unsigned major = 0, minor = 0, release = 0;
    bsv_text versions = {"HDF5"};
    if (H5get_libversion(&major, &minor, &release) >= 0)
        bsv_append(versions.text, sizeof versions.text, " %u.%u.%u", major, minor, release);
    return versions;
}

void bsv_hdf5_lock(void) {
    pthread_mutex_lock(&library_lock);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL); /* thread-safe builds keep this for each thread */
}

void bsv_hdf5_unlock(void) {
    pthread_mutex_unlock(&library_lock);
}

/* Takes the innermost entry of HDF5's error stack, which says most, but skips those from the search
 * for a filter's plugin. */
static herr_t take_cause(unsigned depth, const H5E_error2_t *entry, void *cause) {
    (void)depth;
    if (!entry->desc || strncmp(entry->func_name, "H5PL", 4) == 0)
        return 0;
    const char *system = strstr(entry->desc, "error message = '");
    const char *text = system ? strchr(system, '\'') + 1 : entry->desc;
    bsv_append(cause, sizeof(bsv_text), "%.*s", (int)strcspn(text, system ? "'" : "\n"), text);
    return 1;
}

void bsv_hdf5_append_cause(bsv_error *error) {
    bsv_text cause = {""};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_cause, cause.text);
    if (*cause.text)
        bsv_append(error->message, sizeof error->message, ": %s", cause.text);
}

void bsv_hdf5_release(const hid_t *id) {
    if (*id <= 0)
        return;
    /* Every HDF5 call clears the errors of the previous call, which our caller may not have read
     * yet. So they are saved and put back. */
    const hid_t errors = H5Eget_num(H5E_DEFAULT) > 0 ? H5Eget_current_stack() : -1;
    H5Idec_ref(*id);
    if (errors >= 0)
        H5Eset_current_stack(errors);
}

void bsv_hdf5_return_memory(void) {
    if (H5garbage_collect() >= 0)
        malloc_trim(0);
}

hid_t bsv_hdf5_type(bsv_type type, const char *re, const char *im) {
    const hid_t part = bsv_type_is_double(type) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    if (!bsv_type_is_complex(type))
        return H5Tcopy(part);
    const size_t size = (size_t)bsv_type_size(type);
    const hid_t pair = H5Tcreate(H5T_COMPOUND, size);
    if (pair >= 0 && H5Tinsert(pair, re, 0, part) >= 0 && H5Tinsert(pair, im, size / 2, part) >= 0)
        return pair;
    bsv_hdf5_release(&pair);
    return H5I_INVALID_HID;
}

bool bsv_hdf5_exists(hid_t location, const char *path) {
    /* A missing link before the last makes this fail, which also means no. */
    return H5Lexists(location, path, H5P_DEFAULT) > 0;
}

static herr_t read_whole(hid_t holder, hid_t type, void *buffer) {
    if (H5Iget_type(holder) == H5I_ATTR)
        return H5Aread(holder, type, buffer);
    return H5Dread(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
}

/* `holder` is an attribute or a dataset. */
static char *read_text(hid_t holder, hid_t type, hid_t space) {
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1)
        return NULL;
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0) {
        char *theirs = NULL;
        if (read_whole(holder, type, &theirs) >= 0)
            text = strdup(theirs ? theirs : "");
        H5free_memory(theirs);
    } else if ((text = calloc(H5Tget_size(type) + 1, 1)) && read_whole(holder, type, text) < 0) {
        free(text);
        return NULL;
    }
    return text;
}

char *bsv_hdf5_attribute_text(hid_t object, const char *name) {
    if (H5Aexists(object, name) <= 0)
        return NULL;
    BSV_SCOPED const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t type = H5Aget_type(attribute);
    BSV_SCOPED const hid_t space = H5Aget_space(attribute);
    return read_text(attribute, type, space);
}

char *bsv_hdf5_dataset_text(hid_t dataset) {
    BSV_SCOPED const hid_t type = H5Dget_type(dataset);
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    return read_text(dataset, type, space);
}

int64_t bsv_hdf5_attribute_length(hid_t attribute) {
    BSV_SCOPED const hid_t space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space);
}

bsv_code bsv_hdf5_shape(hid_t space, bsv_shape *shape, bsv_error *error) {
    hsize_t dims[BSV_MAX_RANK];
    shape->rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, dims, NULL);
    if (shape->rank < 0) {
        shape->rank = 0;
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the shape");
    }
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        return BSV_FAIL(error, BSV_INVALID, "it has no shape and no data");
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = dims[axis] > INT64_MAX ? BSV_TOO_LARGE : (int64_t)dims[axis];
    return bsv_check_countable(shape, error);
}

bsv_code bsv_check_countable(const bsv_shape *shape, bsv_error *error) {
    int64_t bytes = bsv_type_size(BSV_COMPLEX128);
    for (int axis = 0; axis < shape->rank; axis++)
        bytes = bsv_mul(bytes, bsv_max(shape->dims[axis], 1));
    if (bytes == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "found shape %s, which is too large for 64-bit sizes",
                        bsv_shape_text(shape).text);
    return BSV_SUCCESS;
}

bool bsv_hdf5_attribute_number(hid_t object, const char *name, double *value) {
    if (H5Aexists(object, name) <= 0)
        return false;
    BSV_SCOPED const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 &&
           H5Aread(attribute, H5T_NATIVE_DOUBLE, value) >= 0;
}
