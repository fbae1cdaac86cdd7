/* The items of an output that `redo` has solved again. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* All zeros is the empty list. */
typedef struct {
    int64_t count, capacity;
    int64_t *items; /* in the output's flattened batch, ascending */
    int64_t *runs;  /* for each, the index in the attribute `runs` of the last run that solved it */
} bsv_redone;

/* Appends an item, which must come after all that are there. */
bsv_code bsv_redone_add(bsv_redone *redone, int64_t item, int64_t run, bsv_error *error);

/* Returns how many listed items come before `item`. */
int64_t bsv_redone_before(const bsv_redone *redone, int64_t item);

/* Frees the arrays, and leaves the list empty. */
void bsv_redone_free(bsv_redone *redone);
