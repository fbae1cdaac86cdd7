/* A dataset of numbers, read as one flat sequence. */
#pragma once

#include "base/shape.h"
#include "io/element.h"
#include "io/storage.h"

typedef struct {
    hid_t dataset;
    bsv_shape shape;  /* as it is meant */
    bsv_shape stored; /* as HDF5 has it */
    /* Element i is offset + scale·x + step·i for the stored x, if there is any, and NaN where x is
     * `missing`. */
    struct {
        bool applies, has_data;
        double offset, scale, step, missing;
    } decoding;
    bsv_element element;
    bsv_storage storage;
    int descriptor; /* for reading by offset, or -1 */
    int64_t offset;
    int64_t chunk_rows;   /* of the first axis; 1 if not chunked */
    int64_t longest_read; /* in elements, of one call of HDF5 */
} bsv_array;

/* Takes over `dataset`. Close the array also after a failure. */
bsv_code bsv_array_open(bsv_array *array, hid_t dataset, bsv_error *error);
/* The same for a member of a group, whose name the messages then have. */
bsv_code bsv_array_open_member(bsv_array *array, hid_t group, const char *name, bsv_error *error);
void bsv_array_close(bsv_array *array);

/* Reads `count` elements as element.type. Several threads may do so at once. */
bsv_code bsv_array_read(const bsv_array *array, int64_t first, int64_t count, void *buffer,
                        bsv_error *error);
