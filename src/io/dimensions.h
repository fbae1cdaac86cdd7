/* The dimensions of netCDF-4, which are HDF5's dimension scales. The netCDF User's Guide describes
 * them under "The NetCDF-4 Format". */
#pragma once

#include "base/shape.h"
#include "io/hdf5_support.h"

/* Whether the dataset is a variable of a netCDF file. */
bool bsv_is_netcdf_variable(hid_t dataset);

/* Whether the dataset is a dimension scale. */
bool bsv_is_dimension(hid_t dataset);

/* Whether `word` is in a list of words that are separated by blanks. */
bool bsv_lists_word(const char *list, const char *word);

/* Whether the dataset is a dimension, or a netCDF variable whose `name` is listed in the attribute
 * `coordinates` of the root or of one of the root's members. */
bool bsv_is_coordinate(hid_t dataset, const char *name);

/* Opens the dimension scale of an axis, or returns a negative number if it has none. */
hid_t bsv_open_scale(hid_t dataset, int axis);

/* Returns the name of an axis's dimension, without its group, or "" if the axis has none. */
bsv_text bsv_dimension_name(hid_t dataset, int axis);

/* Lengthens each unlimited axis of `*shape`, the dataset's stored shape, to the length of its
 * dimension. An unlimited dimension is as long as its longest variable, but a variable with fewer
 * records is stored shorter. */
void bsv_take_dimension_lengths(hid_t dataset, bsv_shape *shape);
