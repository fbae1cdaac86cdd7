/* Reads single matrices as a method gets them, for the analysis of a pattern and for diagnoses. */
#pragma once

#include <complex.h>

#include "io/input.h"

/* Writes one operand of the item with the index `item` to `values`, after the building stage. */
bsv_code bsv_read_built_matrix(const bsv_input *input, int operand, int64_t item,
                               double complex *values, bsv_error *error);
