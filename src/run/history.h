/* The attribute `runs` of an output that several runs have made. It is a JSON list of what each
 * did. These functions return new references, or NULL if memory runs out. */
#pragma once

#include <jansson.h>

#include "io/record.h"

/* Returns the entry for the one run that has made the output with that `record`, and has solved
 * `items` items. */
json_t *bsv_run_entry(const bsv_record *record, const char *action, int64_t items);

/* Returns the list of such an output, or the one that it has already. */
json_t *bsv_runs_of(const bsv_record *record, const char *action, int64_t items);

/* Whether the entry `run` of `runs` solved only some terms of its sums with its options. */
bool bsv_mixes_options(const json_t *runs, int64_t run);
