/* The filter behind h5py's compression="lzf", for reading. */
#pragma once

#include <stdbool.h>

enum { BSV_LZF_FILTER = 32000 }; /* its number in the HDF Group's register */

/* Makes the filter known to HDF5, unless this build lacks liblzf. Returns false on a failure. */
bool bsv_register_lzf(void);
