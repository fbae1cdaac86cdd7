/* Datasets that MATLAB and Octave mean otherwise than HDF5 shows them. */
#pragma once

#include "io/array_type.h"

/* Returns whether the dataset is one, and then completes the array. */
bool bsv_take_octave_range(bsv_array *array, const bsv_object *dataset);

/* Refuses a class that is not numbers. */
bsv_code bsv_check_matlab_class(hid_t dataset, bsv_error *error);

/* Both store an empty array as the list of its dimensions. This gives such an array that shape. */
bsv_code bsv_take_empty(bsv_array *array, hid_t dataset, bsv_error *error);
