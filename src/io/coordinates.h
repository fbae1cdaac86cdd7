/* Writes the dimensions and coordinates of an output, as netCDF-4 stores them. */
#pragma once

#include "io/coordinate_hash.h"
#include "io/hdf5_support.h"

/* Creates the dataset `name` in `file` with the numbers or strings of `source`, and with its
 * attributes, such as its units. Returns it. If that fails, it leaves no dataset, and returns a
 * negative number. */
hid_t bsv_copy_coordinate(hid_t source, hid_t file, const char *name);

/* Gives `target` those attributes of `source` that it lacks, except the ones that tie a dataset to
 * others. Returns false on a failure. */
bool bsv_copy_attributes(hid_t source, hid_t target);

/* Hashes the numbers or strings of a scale, and its units. All hashes are 0 if it has none. */
bsv_coordinate_hash bsv_hash_coordinate(hid_t scale);

/* Returns whether a dimension scale has `length` coordinates, and is not just a dimension. */
bool bsv_has_coordinates(hid_t scale, int64_t length);

/* Creates a dimension scale that has no coordinates. Returns it, or a negative number on failure.
 */
hid_t bsv_create_bare_dimension(hid_t file, const char *name, int64_t length);
