/* Opening an HDF5 file for reading. */
#pragma once

#include "io/files.h"
#include "io/hdf5_support.h"

/* Opens the file read-only and returns its identifier. On failure it returns a negative number, and
 * `error` gives the cause and, where one is known, the remedy. */
hid_t bsv_open_hdf5(const char *name, bsv_error *error);

/* Opens a stamped file as bsv_open_hdf5 does, and also fails if the file has changed. */
hid_t bsv_open_stamped_hdf5(const bsv_file *file, bsv_error *error);

/* Sets `*descriptor` to HDF5's own descriptor of the file that holds `object`. It is valid while
 * the object is open, and must not be closed. */
bsv_code bsv_hdf5_descriptor(hid_t object, int *descriptor, bsv_error *error);
