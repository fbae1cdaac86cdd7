/* Whole reads and writes at an offset. On failure they return false with errno set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The end of the file is a failure, with errno ENODATA. */
bool bsv_read_at(int descriptor, void *buffer, int64_t bytes, int64_t offset);
bool bsv_write_at(int descriptor, const void *buffer, int64_t bytes, int64_t offset);

/* Whether both names exist and lead to one file. */
bool bsv_same_file(const char *first, const char *second);
