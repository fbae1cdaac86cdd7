/* Small pieces of text for messages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A short string that is returned by value, so that `bsv_bytes_text(n).text` can be an argument of
 * printf. */
typedef struct {
    char text[256];
} bsv_text;

/* Appends formatted text to the string in `buffer`, which has room for `size` bytes. What does not
 * fit is cut off. */
void bsv_append(char *buffer, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns a size in a form such as "512 bytes" or "1.5 GiB". */
bsv_text bsv_bytes_text(int64_t bytes);

/* Returns the ending of a noun that follows `count`: "" for 1, and "s" otherwise. */
const char *bsv_plural(int64_t count);

/* Returns a copy of `text` with '?' in place of each byte that is not valid UTF-8, or NULL if
 * memory runs out. The caller frees the copy. */
char *bsv_valid_utf8(const char *text);
