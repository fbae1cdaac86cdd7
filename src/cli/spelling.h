/* Finds the right name for a misspelt one. */
#pragma once

#include <stddef.h>

/* A search for the name nearest to a typed one. Set `typed` and `length`, leave the rest zero, and
 * pass every candidate to bsv_spelling_offer. */
typedef struct {
    const char *typed;
    size_t length;       /* of the name in `typed`, which need not end there */
    const char *nearest; /* the best candidate, or NULL while none is near enough */
    size_t distance;     /* the number of edits from `typed` to `nearest` */
} bsv_spelling;

/* Makes `candidate` the nearest name if it is near enough, and nearer than all earlier ones. */
void bsv_spelling_offer(bsv_spelling *spelling, const char *candidate);
