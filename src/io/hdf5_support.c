#include "io/hdf5_support.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "io/io.h"

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

bsv_code bsv_io_start(bsv_error *error) {
    /* flock fails on some cluster file systems, and would shut out readers of a partial file. */
    if (setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set HDF5_USE_FILE_LOCKING");
    /* Its exit handler can crash on a file whose closing failed, and we close our own. */
    H5dont_atexit();
    if (H5open() < 0 || H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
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

/* The innermost entry says most, unless it is from the search for a filter's plugin. */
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
    /* Any call clears the errors of the one before, which our caller may not have read yet. */
    const hid_t errors = H5Eget_num(H5E_DEFAULT) > 0 ? H5Eget_current_stack() : -1;
    H5Idec_ref(*id);
    if (errors >= 0)
        H5Eset_current_stack(errors);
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

char *bsv_hdf5_attribute_text(hid_t object, const char *name) {
    if (H5Aexists(object, name) <= 0)
        return NULL;
    BSV_SCOPED const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t type = H5Aget_type(attribute);
    BSV_SCOPED const hid_t space = H5Aget_space(attribute);
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1)
        return NULL;
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0) {
        char *theirs = NULL;
        if (H5Aread(attribute, type, &theirs) >= 0)
            text = strdup(theirs ? theirs : "");
        H5free_memory(theirs);
    } else if ((text = calloc(H5Tget_size(type) + 1, 1)) && H5Aread(attribute, type, text) < 0) {
        free(text);
        return NULL;
    }
    return text;
}

bool bsv_hdf5_attribute_number(hid_t object, const char *name, double *value) {
    if (H5Aexists(object, name) <= 0)
        return false;
    BSV_SCOPED const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 &&
           H5Aread(attribute, H5T_NATIVE_DOUBLE, value) >= 0;
}
