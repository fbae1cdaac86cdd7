/* Random matrices for trials and benchmarks. An item depends only on the seed and its index. */
#pragma once

#include "base/types.h"

/* The kinds of matrix. Those of BSV_SAMPLE_SPARSE are made by core/sample_grid.h. */
typedef enum {
    BSV_SAMPLE_HERMITIAN,
    BSV_SAMPLE_SPD,
    BSV_SAMPLE_GENERAL,
    BSV_SAMPLE_SPARSE
} bsv_sample_kind;

/* The description of a random batch. */
typedef struct {
    bsv_sample_kind kind;
    bsv_type type;
    int64_t size; /* the n of its n×n matrices */
    uint64_t seed;
} bsv_samples;

/* Returns the key from which base/random.h makes the random numbers of one item. */
uint64_t bsv_sample_key(const bsv_samples *samples, int64_t item);

/* Writes `count` rows of a dense batch to `rows`, from row `first` on. The rows are numbered
 * through the whole batch, as if its matrices stood one below the other. */
void bsv_sample_rows(const bsv_samples *samples, int64_t first, int64_t count, void *rows);
