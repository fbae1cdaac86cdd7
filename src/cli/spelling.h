/* Finds the right name for a misspelt one. */
#pragma once

#include <stddef.h>

/* Set `typed` and `length`, leave the rest zero, and offer every candidate. */
typedef struct {
    const char *typed;
    size_t length;
    const char *nearest; /* NULL while none is near enough */
    size_t distance;
} bsv_spelling;

void bsv_spelling_offer(bsv_spelling *spelling, const char *candidate);
