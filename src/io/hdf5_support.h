/* Helpers for calling HDF5, which the files of this folder share. */
#pragma once

#include <hdf5.h>

#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"

/* Takes HDF5's lock. Many builds of HDF5 are not thread-safe, so calls that may overlap hold it. A
 * thread may take it again while it holds it. */
void bsv_hdf5_lock(void);

/* Releases HDF5's lock. */
void bsv_hdf5_unlock(void);

/* Appends to the error's message why the last HDF5 call failed. */
void bsv_hdf5_append_cause(bsv_error *error);

/* Like BSV_FAIL, with HDF5's cause appended to the message. */
#define BSV_FAIL_HDF5(error, code, ...)                                                            \
    (bsv_error_set(error, code, __VA_ARGS__), bsv_hdf5_append_cause(error), code)

/* Releases an HDF5 identifier of any kind, and ignores one that is not positive. It keeps HDF5's
 * error stack. Do not use it for a file that is being written, whose closing can fail. */
void bsv_hdf5_release(const hid_t *id);

/* Marks an hid_t variable to be released when it goes out of scope. */
#define BSV_SCOPED __attribute__((cleanup(bsv_hdf5_release)))

/* Gives back to the system what HDF5 has freed and keeps for later. */
void bsv_hdf5_return_memory(void);

/* Returns a new datatype for `type` in memory, or a negative number on failure. A complex type is a
 * compound, and `re` and `im` are the names of its members. */
hid_t bsv_hdf5_type(bsv_type type, const char *re, const char *im);

/* Sets `*shape` to that of a dataspace. Refuses a null dataspace, and any shape that
 * bsv_check_countable refuses. */
bsv_code bsv_hdf5_shape(hid_t space, bsv_shape *shape, bsv_error *error);

/* Refuses a shape whose size in bytes, as complex128, would overflow int64_t. */
bsv_code bsv_check_countable(const bsv_shape *shape, bsv_error *error);

/* Whether every link on `path` exists, starting from the file or group `location`. */
bool bsv_hdf5_exists(hid_t location, const char *path);

/* Returns the text of the object's attribute `name`, which the caller frees. Returns NULL if the
 * attribute is missing or is not one string. */
char *bsv_hdf5_attribute_text(hid_t object, const char *name);

/* Returns the text of a dataset, which the caller frees, or NULL if it is not one string. */
char *bsv_hdf5_dataset_text(hid_t dataset);

/* Returns how many values an attribute has, or a negative number on failure. */
int64_t bsv_hdf5_attribute_length(hid_t attribute);

/* Reads the object's attribute `name` into `*value`. Returns false, and leaves `*value` alone, if
 * the attribute is missing or is not one number. */
bool bsv_hdf5_attribute_number(hid_t object, const char *name, double *value);
