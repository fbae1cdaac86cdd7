/* MATLAB's files of versions 5 to 7. A variable is held whole in memory once it is prepared. */
#pragma once

#include "formats/container.h"

/* Lists the variables of the file in `self`. A build without matio refuses. */
bsv_code bsv_mat_list(bsv_container *self, bsv_error *error);
