/* Turns stored numbers into the values that they stand for:
 *
 *     value = add_offset + scale_factor · stored,   or NaN where the stored number marks a gap.
 *
 * A gap is a missing value. The attributes are those of the netCDF User's Guide, "Attribute
 * Conventions". */
#pragma once

#include "io/hdf5_support.h"

enum { BSV_MOST_GAP_MARKS = 16 };

/* The numbers from `lowest` to `highest`, both included. */
typedef struct {
    double lowest, highest;
} bsv_interval;

/* How the stored numbers of one dataset are decoded. */
typedef struct {
    /* Integers that the attribute _Unsigned gives the other signedness are wrapped into [wrap_from,
     * wrap_from + period). The period is 0 for all other numbers. */
    double wrap_from, period;
    bool is_packed; /* the dataset has a scale_factor or an add_offset */
    double scale, offset;
    /* A number outside these limits, before or after unpacking, is a gap. */
    bsv_interval valid_stored, valid_unpacked;
    int mark_count;
    double marks[BSV_MOST_GAP_MARKS][2]; /* the numbers that mark gaps: real and imaginary part */
} bsv_decoding;

/* Returns the decoding that leaves every number as it is. */
bsv_decoding bsv_no_decoding(void);

/* Whether the decoding can change any number. */
bool bsv_decoding_applies(const bsv_decoding *decoding);

/* Adds to `*decoding` what the attributes of `dataset` say. `type` is the type that the numbers are
 * read as. A source of a virtual dataset starts from the virtual dataset's decoding, so the numbers
 * are unpacked once, whichever of the two has the attributes. */
bsv_code bsv_decoding_add_attributes(bsv_decoding *decoding, hid_t dataset, bsv_type type,
                                     bsv_error *error);

/* Makes the stored number real + i·imaginary, rounded to `type`, mark a gap. Fails if there would
 * be more than BSV_MOST_GAP_MARKS marks. */
bsv_code bsv_decoding_add_mark(bsv_decoding *decoding, bsv_type type, double real, double imaginary,
                               bsv_error *error);

/* Decodes `count` numbers of `type` in place. */
void bsv_decode(const bsv_decoding *decoding, bsv_type type, void *numbers, int64_t count);
