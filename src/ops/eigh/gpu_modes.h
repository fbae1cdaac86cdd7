/* The GPU method `lanczos` of eigh. */
#pragma once

#include "cuda/implementation.h"

extern const bsv_gpu_implementation bsv_gpu_lowest_modes;
