/* The CUDA back end is a module loaded at run time, so that one build serves nodes without CUDA. */
#pragma once

#include "core/backend.h"

/* Fails with the reason if the module was not built or cannot be loaded. It stays loaded. */
bsv_code bsv_gpu_backend_load(const bsv_gpu_backend **backend, bsv_error *error);

/* Or should, as it was built. */
bool bsv_gpu_module_exists(void);
