/* A range of indices, as an option such as --subset gives it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The indices [start, stop) of a sequence. A stop of BSV_TO_END stands for the sequence's
 * length. */
typedef struct {
    bool given; /* false if the option was left out, which selects the whole sequence */
    int64_t start, stop;
} bsv_range;
enum { BSV_TO_END = -1 };
