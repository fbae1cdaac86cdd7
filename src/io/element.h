/* How a stored datatype is read as numbers. */
#pragma once

#include "io/hdf5_support.h"

typedef struct {
    bsv_type type;     /* the narrowest that holds the values; double for integers */
    hid_t memory_type; /* that type, for H5Dread */
    bool is_native;    /* the stored bytes are that type already */
} bsv_element;

/* Refuses what is not a real or complex number. `wanted` is NULL, or the type of the virtual
 * dataset that these are read for. The caller releases `memory_type`, also after a failure. */
bsv_code bsv_element_of(hid_t stored, const bsv_type *wanted, bsv_element *element,
                        bsv_error *error);
