/* Parses one real or complex number in any of the usual spellings, whatever the locale. */
#pragma once

#include <complex.h>
#include <stdbool.h>

/* How the numbers of a text use commas and points. */
typedef struct {
    bool decimal_comma; /* the decimal mark is a comma */
    bool points_group;  /* points group thousands, so that 1.500,75 is one number */
} bsv_number_style;

/* Reads into `*value` the number that starts at `at` and stops no later than `end`. Returns where
 * it stops, or NULL if there is no number or it overflows. `*is_complex` is set to true if the
 * number is written with an imaginary part, and is left alone otherwise. */
const char *bsv_parse_number(const char *at, const char *end, bsv_number_style style,
                             double complex *value, bool *is_complex);

/* Returns the complex number with these parts. Unlike real + imaginary·I, it keeps an infinite
 * imaginary part from turning the real part into NaN. */
static inline double complex bsv_complex(double real, double imaginary) {
    const union {
        double parts[2];
        double complex whole;
    } number = {{real, imaginary}};
    return number.whole;
}
