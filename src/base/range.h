#pragma once

#include <stdbool.h>
#include <stdint.h>

/* [start, stop), where a stop of BSV_TO_END stands for the length. */
typedef struct {
    bool given;
    int64_t start, stop;
} bsv_range;
enum { BSV_TO_END = -1 };
