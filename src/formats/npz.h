/* NumPy's .npz, which is a zip archive of .npy files. */
#pragma once

#include "formats/container.h"

/* Lists the arrays of the archive as the variables of `self`. A build without libzip refuses. */
bsv_code bsv_npz_list(bsv_container *self, bsv_error *error);
