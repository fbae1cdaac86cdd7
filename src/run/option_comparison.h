/* Compares the options of two runs, as bsv_provenance_options gives them. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/text.h"

/* Returns the name of an option that differs, or NULL. With `files_may_move`, the FILE of a
 * FILE:PATH does not count. */
const char *bsv_differing_option(json_t *before, json_t *now, bool files_may_move);

/* Returns an option's value, which may be NULL, for a message. */
bsv_text bsv_recorded_value_text(const json_t *value);
