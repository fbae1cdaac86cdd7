/* Formats that batchsolve does not read, known by their first bytes. */
#pragma once

#include <stdint.h>

enum { BSV_TELLING_BYTES = 1024 }; /* so many of a file's first bytes are enough */

/* What the file is and how to convert it, to follow "FILE is "; NULL for any other file. `start`
 * is closed by a NUL after its `length` bytes. */
const char *bsv_foreign_format(const char *start, int64_t length);
