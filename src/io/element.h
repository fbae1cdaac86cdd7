/* How a stored datatype is read as numbers. */
#pragma once

#include "io/hdf5_support.h"

typedef struct {
    bsv_type type;     /* the narrowest that holds the values; double for integers */
    hid_t memory_type; /* that type, for H5Dread */
    bool is_native;    /* the stored bytes are that type already */
} bsv_element;

/* Refuses what is not a real or complex number. The caller releases `memory_type`. */
bsv_code bsv_element_of(hid_t stored, bsv_element *element, bsv_error *error);
