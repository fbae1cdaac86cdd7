/* Where HDF5 looks for a file that another file names. The rules are those of its reference manual
 * for H5Lcreate_external, H5Pset_virtual and H5Pset_efile_prefix. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* For an external link or a virtual source. `variable` is HDF5_EXT_PREFIX or HDF5_VDS_PREFIX.
 * False if none of the places has such a file. */
bool bsv_search_hdf5_file(const char *parent, const char *name, const char *variable,
                          char found[PATH_MAX]);

/* For raw external storage, which has one place. False if its name is too long. */
bool bsv_place_raw_file(const char *parent, const char *name, char place[PATH_MAX]);
