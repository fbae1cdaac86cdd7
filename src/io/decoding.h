/* From stored numbers to the ones that they stand for. The attributes are those of the netCDF
 * User's Guide, "Attribute Conventions":
 *
 *     value = add_offset + scale_factor · stored,   or NaN where the stored number marks a gap. */
#pragma once

#include "io/hdf5_support.h"

enum { BSV_MOST_GAP_MARKS = 16 };

typedef struct {
    double lowest, highest;
} bsv_interval;

typedef struct {
    /* Integers stored with the other signedness are brought into [wrap_from, wrap_from + period).
     * The period is 0 for all others. */
    double wrap_from, period;
    bool is_packed;
    double scale, offset;
    bsv_interval valid_stored, valid_unpacked;
    int mark_count;
    double marks[BSV_MOST_GAP_MARKS][2]; /* with their imaginary parts */
} bsv_decoding;

/* It leaves every number as it is. */
bsv_decoding bsv_no_decoding(void);
bool bsv_decoding_applies(const bsv_decoding *decoding);

/* Adds what the dataset's attributes say. A source of a virtual dataset starts from the decoding of
 * that, so numbers are unpacked once, whichever of the two has the attributes. `type` is what the
 * numbers are read as. */
bsv_code bsv_decoding_add_attributes(bsv_decoding *decoding, hid_t dataset, bsv_type type,
                                     bsv_error *error);

/* Makes one stored number stand for a gap. */
bsv_code bsv_decoding_add_mark(bsv_decoding *decoding, bsv_type type, double real, double imaginary,
                               bsv_error *error);

/* In place. */
void bsv_decode(const bsv_decoding *decoding, bsv_type type, void *numbers, int64_t count);
