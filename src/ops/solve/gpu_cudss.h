/* The GPU method `cudss` of solve. */
#pragma once

#include "cuda/implementation.h"

extern const bsv_gpu_implementation bsv_gpu_solve_by_cudss;
