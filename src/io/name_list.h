/* The names of many files, as a pattern such as step_*.h5 or a list @FILE gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* All zeros is the empty list. */
typedef struct {
    int64_t count, capacity;
    char **names;
} bsv_name_list;

/* Whether `text` is a pattern or a list. The name of a file that exists is neither. */
bool bsv_names_many_files(const char *text);

/* Appends a copy of `name`. */
bsv_code bsv_name_list_add(bsv_name_list *list, const char *name, bsv_error *error);

/* Appends the files that `text` names: those that match a pattern, in natural order, or the lines
 * of a list, or else itself. It refuses a pattern or list that names nothing. Unless `output` is
 * NULL, it also refuses a pattern that matches that or its partial file, whether or not they exist
 * yet. */
bsv_code bsv_name_list_expand(bsv_name_list *list, const char *text, const char *output,
                              bsv_error *error);

/* Frees the names, and leaves the list empty. */
void bsv_name_list_free(bsv_name_list *list);

/* Returns what follows the last slash of `name`. */
const char *bsv_base_name(const char *name);
