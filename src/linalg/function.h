/* What the descriptors of the matrix functions share. */
#pragma once

#include "core/operation.h"

/* Defines a problem whose one result `name` is a square matrix like A. */
bsv_code bsv_define_function(bsv_problem *problem, const bsv_shape *stored, const char *name,
                             bsv_shape *batch, bsv_error *error);
