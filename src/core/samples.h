/* Random matrices for trials and benchmarks. An item depends only on the seed and its index. */
#pragma once

#include "base/types.h"

typedef enum {
    BSV_SAMPLE_HERMITIAN,
    BSV_SAMPLE_SPD,
    BSV_SAMPLE_GENERAL,
    BSV_SAMPLE_SPARSE
} bsv_sample_kind;

typedef struct {
    bsv_sample_kind kind;
    bsv_type type;
    int64_t size;
    uint64_t seed;
} bsv_samples;

/* For an item's random numbers. */
uint64_t bsv_sample_key(const bsv_samples *samples, int64_t item);

/* For the dense kinds: writes `count` rows of the batch, whose items stand one below the other,
 * from row `first` on. */
void bsv_sample_rows(const bsv_samples *samples, int64_t first, int64_t count, void *rows);
