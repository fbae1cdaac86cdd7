/* Shows a container (formats/container.h) as an HDF5 file in memory, so that its arrays are found
 * and judged as those of any input. The datasets of this *view* have shapes and types but no
 * numbers, which io/contained.h reads from the container. */
#pragma once

#include "io/files.h"
#include "io/hdf5_support.h"

/* Opens one of `files` as bsv_open_stamped_hdf5 does or, if it is a container, returns its view. */
hid_t bsv_open_arrays(const bsv_files *files, bsv_file *file, bsv_error *error);
