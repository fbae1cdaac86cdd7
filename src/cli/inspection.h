/* What `inspect` finds, as JSON, from which its text is printed. */
#pragma once

#include <complex.h>
#include <jansson.h>

#include "cli/settings.h"

/* `item` is -1 for none. The caller releases `*report` also after a failure. */
bsv_code bsv_inspect_input(const bsv_settings *settings, int64_t item, json_t **report,
                           bsv_error *error);
bsv_code bsv_inspect_output(const bsv_settings *settings, int64_t item, json_t **report,
                            bsv_error *error);

void bsv_print_input_report(const json_t *report);
void bsv_print_output_report(const json_t *report);

/* A number, or [re, im]. What is not finite is the text "nan", "inf" or "-inf". */
json_t *bsv_number_json(double complex value, bool is_complex);

/* Nested lists, for an array of up to two axes. */
json_t *bsv_numbers_json(const double complex *values, const bsv_shape *shape, bool is_complex);

/* With enough digits for the type that is named. */
void bsv_print_number(const json_t *number, const char *type);
void bsv_print_numbers(const json_t *numbers, int rank, const char *type);
