/* A text file in memory. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A text that ends with a NUL, in UTF-8 or any other encoding that extends ASCII. */
typedef struct {
    char *text;
    int64_t length; /* in bytes, without the NUL */
} bsv_document;

/* Makes `*document` from the `length` bytes of a file, converting UTF-16 and UTF-32 to UTF-8.
 * Refuses a text with a NUL in it. The document takes over `bytes`, which come from malloc and have
 * room for one more byte. Free document->text even after a failure. */
bsv_code bsv_document_decode(char *bytes, int64_t length, bsv_document *document, bsv_error *error);
