/* The values that the options of the stages take, and the arrays that they name. */
#pragma once

#include "core/option_parser.h"

/* The kinds of value, each with the C type of the member that it fills. */
extern const bsv_value_kind bsv_number_or_path_value; /* a bsv_number_or_path */
extern const bsv_value_kind bsv_bins_value;           /* a bsv_bins */
extern const bsv_value_kind bsv_axes_value;           /* a const char *: "all" or a list */

/* The names of the values of bsv_gram and bsv_packing, followed by NULL. */
extern const char *const bsv_gram_names[], *const bsv_packing_names[];

/* Returns how many whole numbers the list `text` has, such as "3,17,40", or 0 if it is no such
 * list. The first `room` of them are written to `numbers`. */
int64_t bsv_parse_integers(const char *text, int64_t *numbers, int64_t room);

/* Sets `*rows` to a new array of the `*count` numbers that the list `text` has. */
bsv_code bsv_read_row_list(const char *text, int64_t **rows, int64_t *count, bsv_error *error);

/* Returns the name of a stage's input, such as "shift" for BSV_SHIFT. It names both the option and
 * the array of a plan. */
const char *bsv_stage_input_name(int input);

/* Returns the name of any input of the operation, by its index. */
const char *bsv_input_name(const bsv_operation *operation, int input);

/* Returns the path that the options give for a stage's input, or NULL if they give none. */
const char *bsv_stage_input_path(const bsv_stage_options *options, int input);
