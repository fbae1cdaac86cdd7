/* One number in any of the usual spellings, whatever the locale. */
#pragma once

#include <complex.h>
#include <stdbool.h>

typedef struct {
    bool decimal_comma;
    bool points_group; /* with a decimal comma: 1.500,75 is one number */
} bsv_number_style;

/* Reads from `at` up to at most `end`. Returns where the number stops, or NULL if there is none or
 * it overflows. `*is_complex` is set if it is written with an imaginary part. */
const char *bsv_parse_number(const char *at, const char *end, bsv_number_style style,
                             double complex *value, bool *is_complex);

/* Unlike real + imaginary·I, it keeps an infinite part from spoiling the other. */
static inline double complex bsv_complex(double real, double imaginary) {
    const union {
        double parts[2];
        double complex whole;
    } number = {{real, imaginary}};
    return number.whole;
}
