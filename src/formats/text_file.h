/* Reads a whole text file, which may be gzipped. */
#pragma once

#include "text/document.h"

/* Reads the file `name` into `*document`, unless its text has more than `memory` bytes. A `memory`
 * of 0 stands for half of the node's. Free document->text even after a failure. */
bsv_code bsv_read_text_file(const char *name, int64_t memory, bsv_document *document,
                            bsv_error *error);
