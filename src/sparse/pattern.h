/* The one pattern of a sparse batch, and how stored values map onto it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "sparse/gather.h"

/* 0-based, sorted and without duplicates. An item's values are in the order of `column`. */
typedef struct {
    int32_t rows, columns, count;
    int32_t base; /* of the user's indices, for messages */
    int32_t *row_start, *column;
    int32_t *column_start, *row, *position; /* by columns; `position` is an entry's place by rows */
} bsv_pattern;

typedef enum { BSV_WHOLE, BSV_LOWER_TRIANGLE, BSV_UPPER_TRIANGLE } bsv_stored_part;

/* As the user gave it. */
typedef struct {
    int64_t rows, columns;
    bool by_columns;
    bsv_stored_part part; /* a triangle stands for the Hermitian whole; the other is not read */
    int64_t indptr_length, indices_length;
    const int64_t *indptr, *indices;
} bsv_stored_pattern;

/* Refuses a malformed pattern, naming the position. Free both results also after a failure. */
bsv_code bsv_pattern_clean(const bsv_stored_pattern *stored, bsv_pattern *pattern,
                           bsv_gather *gather, bsv_error *error);
void bsv_pattern_free(bsv_pattern *pattern);

/* The triangle that holds every entry of a square pattern that is not diagonal, else BSV_WHOLE. */
bsv_stored_part bsv_pattern_part(const bsv_pattern *pattern);

/* Whether `stored` values are in the pattern's order as they are. */
bool bsv_gather_is_identity(const bsv_gather *gather, const bsv_pattern *pattern, int64_t stored);

/* Makes the gather fill dense matrices instead. */
void bsv_gather_densify(bsv_gather *gather, const bsv_pattern *pattern, bool column_major);

/* For one item. `target` must hold zeros. */
void bsv_gather_apply(const bsv_gather *gather, bsv_type type, const void *stored, void *target);

/* Zeroed, and never NULL for a count of 0. NULL if memory runs out. */
int32_t *bsv_indices(int64_t count);

/* Turns the counts in start[1..lists] into the start of each list, with start[0] = 0. */
void bsv_counts_to_starts(int32_t *start, int32_t lists);

/* Lists by columns the entries given by rows. `position` may be NULL; `column_start` holds zeros.
 */
void bsv_transpose(int32_t rows, int32_t columns, const int32_t *row_start, const int32_t *column,
                   int32_t *column_start, int32_t *row, int32_t *position);
