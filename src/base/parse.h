/* Options' values, as the program and the library both take them. False for a text that is not one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/range.h"
#include "base/text.h"

/* Reads digits at `*text` and moves past them. */
bool bsv_take_integer(const char **text, int64_t *value);

/* strtod with a decimal point, whatever the caller's locale. */
double bsv_plain_strtod(const char *text, char **end);

/* With a point, whatever the caller's locale. */
bool bsv_parse_positive(const char *text, double *value);

/* START:STOP. Either end may be left out, as in Python. */
bool bsv_parse_range(const char *text, bsv_range *range);

/* `choices` is closed by NULL. */
bool bsv_parse_choice(const char *const *choices, const char *text, unsigned *choice);

/* "a|b|c" */
bsv_text bsv_choices_text(const char *const *choices);
