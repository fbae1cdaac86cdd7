/* What lets a resumed run know its input again. Outputs record both hashes, so their definitions
 * are part of the format. */
#pragma once

#include "io/input.h"

typedef struct {
    char stamp[20]; /* of each file's place, size and modification time */
    char
        sample[20]; /* of the shapes, types and patterns, and the numbers of a few of the `items` */
} bsv_identity;

bsv_code bsv_input_identify(const bsv_input *input, bsv_range items, bsv_identity *identity,
                            bsv_error *error);
