/* Where HDF5 looks for a file that another file names. The rules are those of its reference manual
 * for H5Lcreate_external, H5Pset_virtual and H5Pset_efile_prefix. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Looks for the file `name`, which an external link or a virtual dataset in the file `parent`
 * refers to, and writes its path to `found`. `variable` names the environment variable with the
 * folders to search: HDF5_EXT_PREFIX or HDF5_VDS_PREFIX. Returns false if there is no such file. */
bool bsv_search_hdf5_file(const char *parent, const char *name, const char *variable,
                          char found[PATH_MAX]);

/* Writes to `place` the path of the raw external file `name` of the file `parent`. HDF5 looks for
 * such a file in one place only. Returns false if the path is too long. */
bool bsv_place_raw_file(const char *parent, const char *name, char place[PATH_MAX]);
