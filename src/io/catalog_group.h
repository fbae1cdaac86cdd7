/* A catalog as the group /sources of an output, which has a dataset for each column. */
#pragma once

#include "io/catalog.h"
#include "io/hdf5_support.h"

/* Creates the group in the open `file`. An empty cell is NaN or "", and a column that has numbers
 * among texts has them as texts. Returns false on a failure of HDF5 or of memory. */
bool bsv_catalog_write(hid_t file, const bsv_catalog *catalog, bool for_matlab);

/* Reads the group of the open `file` into the empty `*catalog`, which stays so if there is none. */
bsv_code bsv_catalog_read(hid_t file, bsv_catalog *catalog, bsv_error *error);
