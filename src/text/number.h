/* One number in any of the usual spellings, whatever the locale. */
#pragma once

#include <complex.h>
#include <stdbool.h>

/* Reads from `at` up to at most `end`. Returns where the number stops, or NULL if there is none or
 * it overflows. */
const char *bsv_parse_number(const char *at, const char *end, bool decimal_comma,
                             double complex *value, bool *is_complex);
