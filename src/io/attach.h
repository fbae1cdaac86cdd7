/* Writes attributes. A function that returns false has met a failure of HDF5 or of memory. */
#pragma once

#include "io/attribute.h"
#include "io/hdf5_support.h"

/* Gives `object` a new attribute. */
bool bsv_attach(hid_t object, const bsv_attribute *attribute);

/* Gives `object` an attribute of `length` values, or a scalar one if `length` is 0. */
bool bsv_attach_values(hid_t object, const char *name, hid_t type, hsize_t length,
                       const void *value);

/* Gives a new value to an attribute of fixed size that exists already. */
bool bsv_overwrite_attribute(hid_t object, const bsv_attribute *attribute);

/* Returns a new datatype for strings of `bytes` bytes, or a negative number on failure. */
hid_t bsv_text_type(int64_t bytes, H5T_str_t padding, H5T_cset_t characters);
