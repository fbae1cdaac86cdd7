/* Recognizes file formats that batchsolve does not read, by their first bytes. */
#pragma once

#include <stdint.h>

enum { BSV_TELLING_BYTES = 1024 }; /* this many bytes are enough to recognize a format */

/* Returns a text that names the file's format and says how to convert it, worded to follow "FILE is
 * ". Returns NULL for a format that is not recognized. `start` holds the file's first `length`
 * bytes, followed by a NUL. */
const char *bsv_foreign_format(const char *start, int64_t length);
