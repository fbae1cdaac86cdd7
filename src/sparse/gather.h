/* How stored values map onto a pattern. Plain C, shared with the kernels. */
#pragma once

#include <stdint.h>

/* Stored value `from` is added to value `to`, with its imaginary part times `imaginary`. */
typedef struct {
    int64_t to;
    int32_t from, imaginary;
} bsv_move;

typedef struct {
    int64_t count;
    bsv_move *moves;
} bsv_gather;
