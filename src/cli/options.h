/* The program's options: the solver's, from core/option_table.h, followed by the program's own for
 * files, ranks and commands. */
#pragma once

#include "cli/option_values.h"
#include "cli/settings.h"
#include "cli/spelling.h"

/* Returns the option with this index, counted from 0, or NULL for the index after the last. */
const bsv_option *bsv_option_at(int index);

/* Whether the user has given this option. */
bool bsv_option_was_given(const bsv_option *option, const bsv_settings *settings);

/* Whether the user has given any option called `name`. Different commands may have different
 * options of one name. */
bool bsv_option_named_was_given(const char *name, const bsv_settings *settings);

/* Returns the option that has the name typed in `spelling` and applies to `scope` and `operation`.
 * If there is none, it returns NULL, and `spelling` holds the nearest name, if any is near. */
const bsv_option *bsv_option_find(bsv_spelling *spelling, unsigned scope,
                                  const bsv_operation *operation);

/* Parses `value` into `*settings` with bsv_option_parse, and records that the option was given.
 * `value` is NULL if the option came without one. */
bsv_code bsv_option_set(const bsv_option *option, const char *value, bsv_settings *settings,
                        bsv_error *error);
