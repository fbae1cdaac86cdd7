/* The reports of `inspect`. Each is built as JSON, and the text form is printed from that. */
#pragma once

#include <complex.h>
#include <jansson.h>

#include "cli/settings.h"

/* Makes `*report` describe the arrays of the input file that `settings` names. It includes the
 * numbers of the item with the index `item`, unless that is -1. The caller releases `*report`, even
 * after a failure. */
bsv_code bsv_inspect_input(const bsv_settings *settings, int64_t item, json_t **report,
                           bsv_error *error);

/* Does the same for the many files that a pattern or a list names. */
bsv_code bsv_inspect_campaign(const bsv_settings *settings, int64_t item, json_t **report,
                              bsv_error *error);

/* Makes `*report` describe the datasets, statuses, residuals and provenance of an output. `item`
 * and `*report` are as for bsv_inspect_input. */
bsv_code bsv_inspect_output(const bsv_settings *settings, int64_t item, json_t **report,
                            bsv_error *error);

/* Prints a report of bsv_inspect_input as text. */
void bsv_print_input_report(const json_t *report);

/* Prints a report of bsv_inspect_output as text. */
void bsv_print_output_report(const json_t *report);

/* Returns `value` as a JSON number, or as [re, im] with `is_complex`. A part that is not finite
 * becomes the text "nan", "inf" or "-inf". */
json_t *bsv_number_json(double complex value, bool is_complex);

/* Returns the row-major array `values` as nested lists, with one level for each axis of `shape`. */
json_t *bsv_numbers_json(const double complex *values, const bsv_shape *shape, bool is_complex);

/* Prints a result of bsv_number_json, with as many digits as suit the type named `type`. */
void bsv_print_number(const json_t *number, const char *type);

/* Prints a result of bsv_numbers_json, one row to a line. `rank` is its number of axes, up to 2. */
void bsv_print_numbers(const json_t *numbers, int rank, const char *type);
