/* Helpers for POSIX files, chiefly reads and writes that go on until every byte is done. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads `bytes` bytes at `offset` into `buffer`. Returns false on failure, with errno set. Reaching
 * the end of the file is a failure, with errno ENODATA. */
bool bsv_read_at(int descriptor, void *buffer, int64_t bytes, int64_t offset);

/* Writes `bytes` bytes of `buffer` at `offset`. Returns false on failure, with errno set. */
bool bsv_write_at(int descriptor, const void *buffer, int64_t bytes, int64_t offset);

/* Whether both names exist and lead to one file. */
bool bsv_same_file(const char *first, const char *second);
