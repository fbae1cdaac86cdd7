#pragma once

#include "base/error.h"
#include "base/text.h"

/* Call once, before any other function of this folder and before any thread starts. */
bsv_code bsv_io_start(bsv_error *error);

bsv_text bsv_io_library_versions(void);
