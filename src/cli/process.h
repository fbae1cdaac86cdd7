/* Copes with the state that the process starts in: closed standard files, and limits on memory. */
#pragma once

#include "base/error.h"

/* Opens /dev/null as any of stdin, stdout and stderr that is closed. Call it before any file is
 * opened. Otherwise the next file would get the free descriptor, and printed text would go into
 * that file. */
bsv_code bsv_process_open_streams(bsv_error *error);

/* If the address space is limited, appends that limit to the error's message, unless the error is
 * one of usage or input. */
void bsv_process_mention_limit(bsv_error *error);
