/* What the files of this folder share about HDF5. */
#pragma once

#include <hdf5.h>

#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"

/* Many builds of HDF5 are not thread-safe, so calls that may overlap take this lock. */
void bsv_hdf5_lock(void);
void bsv_hdf5_unlock(void);

/* Appends the cause of the HDF5 call that just failed to the message. */
void bsv_hdf5_append_cause(bsv_error *error);
#define BSV_FAIL_HDF5(error, code, ...)                                                            \
    (bsv_error_set(error, code, __VA_ARGS__), bsv_hdf5_append_cause(error), code)

/* Releases an identifier of any kind when its variable goes out of scope. Not for a file being
 * written, whose closing can fail. */
void bsv_hdf5_release(const hid_t *id);
#define BSV_SCOPED __attribute__((cleanup(bsv_hdf5_release)))

/* Gives back to the system what HDF5 has freed and keeps for later. */
void bsv_hdf5_return_memory(void);

/* A new datatype for `type` in memory. A complex one has the members `re` and `im`. */
hid_t bsv_hdf5_type(bsv_type type, const char *re, const char *im);

/* Both refuse a shape whose bytes 64 bits cannot count. */
bsv_code bsv_hdf5_shape(hid_t space, bsv_shape *shape, bsv_error *error);
bsv_code bsv_check_countable(const bsv_shape *shape, bsv_error *error);

/* Whether every link on `path` is there. */
bool bsv_hdf5_exists(hid_t location, const char *path);

/* A copy to free, or NULL unless the object has that attribute and it is one string. */
char *bsv_hdf5_attribute_text(hid_t object, const char *name);

/* The same for a dataset. */
char *bsv_hdf5_dataset_text(hid_t dataset);

/* How many values an attribute has; negative on failure. */
int64_t bsv_hdf5_attribute_length(hid_t attribute);

/* False, with `*value` left alone, unless the object has that attribute and it is one number. */
bool bsv_hdf5_attribute_number(hid_t object, const char *name, double *value);
