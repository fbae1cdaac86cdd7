/* The description of an open array, which io/array.h reads from. */
#pragma once

#include "io/reader.h"

typedef struct {
    bsv_shape shape;
    bsv_type type;          /* the narrowest type that holds the values; double for integers */
    bsv_description stored; /* the dataset as it is stored, before pairs become complex */
    bsv_storage *storage;   /* where the numbers lie */
    bsv_reader *reader;
    /* An Octave range has no storage and no reader: its number i is start + step·i. */
    double start, step;
} bsv_array;
