/* Datasets that their writers mean otherwise than HDF5 shows them. */
#pragma once

#include "io/array.h"

/* For an array with its dataset and shape. Returns whether it is one, and then completes it. */
bool bsv_take_octave_range(bsv_array *array, hid_t stored_type);

/* For an array that also has its element: empty arrays, scalars, text, and netCDF's packing. */
bsv_code bsv_apply_conventions(bsv_array *array, bsv_error *error);
