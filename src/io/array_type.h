/* The description of an open array, which io/array.h reads from. */
#pragma once

#include "io/reader.h"

typedef struct {
    bsv_shape shape;
    bsv_type type; /* the narrowest that holds the values; double for integers */
    bsv_description stored;
    bsv_storage *storage;
    bsv_reader *reader;
    /* Octave's range has no storage: its number i is start + step·i. */
    double start, step;
} bsv_array;
