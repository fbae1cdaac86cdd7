/* What the statuses of a whole output add up to. A finished job of sums has no status for each item
 * of its input, so its attribute `tally` keeps what the summary says about those. */
#pragma once

#include <jansson.h>

#include "io/result_file.h"
#include "run/tally.h"

/* Returns the text of that attribute, which the caller frees, or NULL if memory runs out. */
char *bsv_tally_text(const bsv_tally *tally);

/* Returns whether `record` has that attribute. If so, it sets `*tally` from it. */
bool bsv_tally_recall(const bsv_record *record, bsv_tally *tally);

/* A weighted mean can be merged only if the attribute `weight_totals` has its divisor. It lists so
 * many at most. */
enum { BSV_MOST_RECORDED_WEIGHTS = 4096 };

typedef struct {
    bsv_tally tally; /* of the input's items; it has no times and no retries */
    bool has_sums;
    int64_t count, failed, pending; /* of the output's own items, which may be sums */
} bsv_census;

/* Fills `*census` from the statuses and residuals of `file`. */
bsv_code bsv_take_census(const bsv_result_file *file, bsv_census *census, bsv_error *error);

/* Refuses an output that has pending items. */
bsv_code bsv_refuse_pending(const bsv_result_file *file, const bsv_census *census,
                            bsv_error *error);

/* Returns a new JSON object with the number of items of each final status. */
json_t *bsv_json_counts(const bsv_tally *tally);
