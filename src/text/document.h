/* A text file in memory. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* UTF-8, or any other encoding that has ASCII's bytes for it, closed by a NUL. */
typedef struct {
    char *text;
    int64_t length;
} bsv_document;

/* Takes over `bytes`, which have room for one more. Free the text also after a failure. */
bsv_code bsv_document_decode(char *bytes, int64_t length, bsv_document *document, bsv_error *error);
