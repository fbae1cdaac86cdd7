/* Datasets to which MATLAB and Octave give another meaning than HDF5 shows. */
#pragma once

#include "io/array_type.h"

/* Returns whether the dataset is an Octave range, such as 1:10. If so, it fills in `*array`. */
bool bsv_take_octave_range(bsv_array *array, const bsv_object *dataset);

/* Refuses a dataset whose attribute MATLAB_class names a class that is neither numeric nor
 * logical. */
bsv_code bsv_check_matlab_class(hid_t dataset, bsv_error *error);

/* MATLAB and Octave store an empty array as the list of its dimensions. If the dataset is marked as
 * such a list, this gives `*array` the listed shape. */
bsv_code bsv_take_empty(bsv_array *array, hid_t dataset, bsv_error *error);
