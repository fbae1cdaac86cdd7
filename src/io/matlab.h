/* What makes an HDF5 file a MATLAB v7.3 file. */
#pragma once

#include "io/layout.h"

enum { BSV_MATLAB_HEADER_BYTES = 512 };

/* The user block, which HDF5 leaves alone. */
void bsv_matlab_header(char header[BSV_MATLAB_HEADER_BYTES]);

const char *bsv_matlab_class(const bsv_dataset *dataset);
