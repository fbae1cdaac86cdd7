/* The program's options: those of core/option_table.h, and its own for files, ranks and commands.
 */
#pragma once

#include "cli/option_values.h"
#include "cli/settings.h"
#include "cli/spelling.h"

/* Every option in turn, from index 0. NULL after the last. */
const bsv_option *bsv_option_at(int index);

/* Whether the user has given that option, or any of that name. */
bool bsv_option_was_given(const bsv_option *option, const bsv_settings *settings);
bool bsv_option_named_was_given(const char *name, const bsv_settings *settings);

/* The option of that name which applies, or NULL. `spelling` holds the name, and gets the nearest.
 */
const bsv_option *bsv_option_find(bsv_spelling *spelling, unsigned scope,
                                  const bsv_operation *operation);

/* As bsv_option_parse, and it notes that the option was given. */
bsv_code bsv_option_set(const bsv_option *option, const char *value, bsv_settings *settings,
                        bsv_error *error);
