#include "io/matlab.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

bool bsv_names_matlab_file(const char *name) {
    const size_t length = strlen(name);
    return length >= 4 && strcasecmp(name + length - 4, ".mat") == 0;
}

void bsv_matlab_header(char header[BSV_MATLAB_HEADER_BYTES]) {
    enum { TEXT_BYTES = 116, VERSION_AT = 124 };
    static const char version_and_byte_order[] = {0, 2, 'I', 'M'};
    memset(header, 0, BSV_MATLAB_HEADER_BYTES);
    snprintf(header, TEXT_BYTES + 1, "%-*s", TEXT_BYTES,
             "MATLAB 7.3 MAT-file, Platform: GLNXA64, Created by: batchsolve HDF5 schema 1.00 .");
    memcpy(header + VERSION_AT, version_and_byte_order, sizeof version_and_byte_order);
}
