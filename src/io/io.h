/* Starts the HDF5 library, and reports its version. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Starts HDF5, with its file locking and its printing of errors turned off. Call it once, before
 * any other function of this folder and before any thread starts. */
bsv_code bsv_io_start(bsv_error *error);

/* Returns the name and version of the HDF5 library in use, such as "HDF5 1.14.3". */
bsv_text bsv_io_library_versions(void);
