/* Small pieces of text for messages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returned by value, so that `bsv_bytes_text(n).text` can be an argument of printf. */
typedef struct {
    char text[256];
} bsv_text;

/* Appends to the string in `buffer`, cutting off what does not fit. */
void bsv_append(char *buffer, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* "512 bytes", "1.5 GiB" */
bsv_text bsv_bytes_text(int64_t bytes);

/* "" for one, "s" otherwise. */
const char *bsv_plural(int64_t count);

/* A copy to free, with '?' for each byte that is not valid UTF-8. NULL if memory runs out. */
char *bsv_valid_utf8(const char *text);
