/* Opening an HDF5 file for reading. */
#pragma once

#include "io/files.h"
#include "io/hdf5_support.h"

/* Negative on failure, with the cause and the way out. */
hid_t bsv_open_hdf5(const char *name, bsv_error *error);

/* The same for a stamped file, which must be unchanged. */
hid_t bsv_open_stamped_hdf5(const bsv_file *file, bsv_error *error);

/* HDF5's own descriptor of the file that holds `object`, valid while that is open. */
bsv_code bsv_hdf5_descriptor(hid_t object, int *descriptor, bsv_error *error);
