/* How a stored datatype is read as numbers. */
#pragma once

#include "io/hdf5_support.h"

/* The type that a dataset's elements have in memory. */
typedef struct {
    bsv_type type;     /* the narrowest type that holds the values; double for integers */
    hid_t memory_type; /* `type` as an HDF5 datatype, for H5Dread */
    bool is_boolean;
    bool is_native; /* the stored bytes need no conversion */
} bsv_element;

/* Fills `*element` for the datatype `stored`, and refuses one that is not a real or complex number.
 * `wanted` is NULL, or the type that the numbers must be read as, such as that of their virtual
 * dataset. The caller releases `memory_type`, even after a failure. */
bsv_code bsv_element_of(hid_t stored, const bsv_type *wanted, bsv_element *element,
                        bsv_error *error);
