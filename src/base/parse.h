/* Parsers for the values of options, shared by the program and the library. Those that return a
 * bool return false if the text is not a valid value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/range.h"
#include "base/text.h"

/* Reads the decimal digits at `*text` into `*value`, and moves `*text` past them. It fails if there
 * is no digit, or if the number overflows. */
bool bsv_take_integer(const char **text, int64_t *value);

/* Works like strtod, but the decimal separator is a point whatever the caller's locale. */
double bsv_plain_strtod(const char *text, char **end);

/* Reads all of `text` into `*value` as a finite number above 0, with a decimal point whatever the
 * caller's locale. */
bool bsv_parse_positive(const char *text, double *value);

/* Reads START:STOP into `*range`. Either end may be left out, as in Python. */
bool bsv_parse_range(const char *text, bool may_be_negative, bsv_range *range);

/* Sets `*choice` to the index of `text` in `choices`, a list that ends with NULL. */
bool bsv_parse_choice(const char *const *choices, const char *text, unsigned *choice);

/* Returns the `choices`, a list that ends with NULL, in the form "a|b|c". */
bsv_text bsv_choices_text(const char *const *choices);
