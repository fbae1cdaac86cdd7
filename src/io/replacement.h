/* Which old files may be replaced, and what the new file takes over from them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Whether the file is empty or the output of an operation. With `or_input`, also whether it is an
 * HDF5 file that holds nothing but operands. */
bool bsv_is_replaceable(const char *name, bool or_input);

/* Gives the open file `descriptor` the group, access control list and mode of the file `old`, with
 * the mode bits `extra` added. It does nothing if `old` does not exist. */
bsv_code bsv_inherit_access(int descriptor, const char *old, mode_t extra, bsv_error *error);
