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
    /* If this is set, it reads in place of `reader`, as bsv_array_read does. */
    bsv_code (*read)(void *context, int64_t first, int64_t count, void *buffer, bsv_error *error);
    void *context;
} bsv_array;
