/* The attribute `runs` and the list /redone of a merged output. */
#pragma once

#include "run/part.h"

/* The caller creates `runs` as an empty array, and frees both members. */
typedef struct {
    json_t *runs;
    bsv_redone redone;
} bsv_merged_history;

/* Adds those of a part whose items start at `first`. `action` names its run, if it has only one.
 *
 * If other parts add to its sums, a redo with other options gets the mark `mixes_options`. No one
 * run gives such a sum, so `verify` cannot compute it again. */
bsv_code bsv_history_add_part(bsv_merged_history *history, const bsv_part *part, const char *action,
                              int64_t first, bsv_error *error);
