/* Converts numbers from a binary file that is not HDF5, using HDF5's type conversions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Converts the `count` numbers in `buffer` to doubles, in place, so `buffer` must have room for
 * `count` doubles. Each stored number has `size` bytes. `kind` is NumPy's letter: 'i' for signed
 * integers, 'f' or 'c' for IEEE numbers, and any other for unsigned integers. */
bsv_code bsv_binary_to_doubles(char kind, int size, bool is_big_endian, int64_t count, void *buffer,
                               bsv_error *error);
