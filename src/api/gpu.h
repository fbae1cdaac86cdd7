/* Loads the CUDA back end. It is a module that is loaded at run time, so that one build also serves
 * nodes without CUDA. */
#pragma once

#include "core/backend.h"

/* Sets `*backend` to the functions of the module, which then stays loaded. It fails with the reason
 * if the module was not built, cannot be loaded or is from another version. */
bsv_code bsv_gpu_backend_load(const bsv_gpu_backend **backend, bsv_error *error);

/* Returns whether the module's file is there, or ought to be because this is a build with CUDA. */
bool bsv_gpu_module_exists(void);

/* Makes the module look for NVIDIA's libraries first in `folders`, which are separated by colons.
 * Call it before the module is loaded. The text must stay valid. */
void bsv_gpu_prefer_folders(const char *folders);

/* Loads the module and then cuDSS, and writes the version of that. */
bsv_code bsv_gpu_load_cudss(bsv_text *version, bsv_error *error);
