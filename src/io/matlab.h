/* What makes an HDF5 file a MATLAB v7.3 file. */
#pragma once

#include <stdbool.h>

enum { BSV_MATLAB_HEADER_BYTES = 512 };

/* Fills `header` with the first bytes of a MATLAB v7.3 file. They go into HDF5's user block, which
 * HDF5 leaves alone. */
void bsv_matlab_header(char header[BSV_MATLAB_HEADER_BYTES]);

/* Whether the name ends in .mat. */
bool bsv_names_matlab_file(const char *name);
