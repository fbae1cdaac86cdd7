/* The dimensions of netCDF-4, which are HDF5's dimension scales. The netCDF User's Guide describes
 * them under "The NetCDF-4 Format". */
#pragma once

#include "base/shape.h"
#include "io/hdf5_support.h"

/* Whether the dataset is a variable of a netCDF file. */
bool bsv_is_netcdf_variable(hid_t dataset);

bool bsv_is_dimension(hid_t dataset);

/* Whether the dataset is a dimension, or a variable that others list as their coordinate. */
bool bsv_is_coordinate(hid_t dataset, const char *name);

/* The name of an axis's dimension, without its group; "" if it has none. */
bsv_text bsv_dimension_name(hid_t dataset, int axis);

/* An unlimited dimension is as long as its longest variable, and a variable with fewer records is
 * stored shorter. This lengthens the axes of the dataset's `shape` to those of its dimensions. */
void bsv_take_dimension_lengths(hid_t dataset, bsv_shape *shape);
