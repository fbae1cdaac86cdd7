/* Recognizes a container (formats/container.h) by its first bytes, and lists its variables. */
#pragma once

#include "formats/container.h"

/* Whether a file that begins with the `length` bytes of `start` is a container. */
bool bsv_is_container(const char *start, int64_t length);

/* Opens the regular file `name`, a string that must outlive `*container`. That is NULL if the file
 * is no container. Close it even after a failure. Messages do not name the file. */
bsv_code bsv_container_open(const char *name, int64_t memory_limit, bsv_container **container,
                            bsv_error *error);
