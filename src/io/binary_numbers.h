/* Numbers in a binary file that is not HDF5, converted by HDF5 all the same. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* `kind` is NumPy's: 'i' for signed integers, 'f' or 'c' for IEEE numbers, and any other for
 * unsigned integers, each of `size` bytes. The buffer holds `count` of them, and has room for as
 * many doubles, which take their place. */
bsv_code bsv_binary_to_doubles(char kind, int size, bool is_big_endian, int64_t count, void *buffer,
                               bsv_error *error);
