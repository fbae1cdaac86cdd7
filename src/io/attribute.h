/* A named number or text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Its value is `text` unless that is NULL, and otherwise `integer` or
 * `real`, as `is_integer` says. */
typedef struct {
    const char *name;
    const char *text;
    size_t capacity; /* if not 0, the text has this many bytes reserved, and so can be updated */
    bool is_integer;
    int64_t integer;
    double real;
} bsv_attribute;
