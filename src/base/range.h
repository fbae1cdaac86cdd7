/* A range of indices, as an option such as --subset gives it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The indices [start, stop) of a sequence. Until the range is resolved, a negative index counts
 * from the end, and a stop of BSV_TO_END stands for the sequence's length. */
typedef struct {
    bool given; /* false if the option was left out, which selects the whole sequence */
    int64_t start, stop;
} bsv_range;
#define BSV_TO_END INT64_MIN
