/* The pattern that all items of a sparse batch share, and how the values that the user stored map
 * onto it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "sparse/gather.h"

/* A clean pattern: counted from 0, sorted and without duplicates. It is listed both by rows (CSR)
 * and by columns (CSC). The values of an item are in the order by rows. */
typedef struct {
    int32_t rows, columns, count; /* `count` is the number of entries */
    int32_t base;                 /* 0 or 1: what the user counts from, for messages */
    int32_t *row_start, *column;  /* where each row starts, and the column of each entry */
    int32_t *column_start, *row;  /* where each column starts, and the row of each entry */
    int32_t *position;            /* for each entry by columns, its index in the order by rows */
} bsv_pattern;

/* Which part of a matrix is stored. */
typedef enum { BSV_WHOLE, BSV_LOWER_TRIANGLE, BSV_UPPER_TRIANGLE } bsv_stored_part;

/* A pattern as the user gave it. It may count from 0 or 1, be unsorted and have duplicates. */
typedef struct {
    int64_t rows, columns;
    bool by_columns;      /* CSC, and not CSR */
    bsv_stored_part part; /* a triangle stands for a Hermitian matrix; the other is not read */
    int64_t indptr_length, indices_length;
    const int64_t *indptr, *indices;
} bsv_stored_pattern;

/* Makes a clean `*pattern` from `stored`, and the `*gather` that moves stored values onto it and
 * sums duplicates. It refuses a malformed pattern, and names the position of the fault. Free the
 * pattern and gather->moves even after a failure. */
bsv_code bsv_pattern_clean(const bsv_stored_pattern *stored, bsv_pattern *pattern,
                           bsv_gather *gather, bsv_error *error);

/* Adds the diagonal entries that a square pattern lacks, which `gather` then leaves as zeros. */
bsv_code bsv_pattern_add_diagonal(bsv_pattern *pattern, bsv_gather *gather, bsv_error *error);

/* Does the same for the entries of the square pattern `other`, and for their mirror images. `other`
 * has the size of `pattern`, and may be `pattern` itself. */
bsv_code bsv_pattern_add_mirrored(bsv_pattern *pattern, bsv_gather *gather,
                                  const bsv_pattern *other, bsv_error *error);

/* Changes a pattern and its gather to those of the transposed matrix. No entry may have been
 * added yet. */
bsv_code bsv_pattern_transpose(bsv_pattern *pattern, bsv_gather *gather, bsv_error *error);

/* Drops the entries outside one triangle of a square pattern. No entry may have been added yet. */
bsv_code bsv_pattern_keep_triangle(bsv_pattern *pattern, bsv_gather *gather, bool is_lower,
                                   bsv_error *error);

/* Returns the index of the entry (i, j) among the values of an item, or −1 if there is none. */
int32_t bsv_pattern_find(const bsv_pattern *pattern, int32_t i, int32_t j);

/* Returns whether a diagonal entry is missing from the pattern. */
bool bsv_pattern_lacks_diagonal(const bsv_pattern *pattern);

/* Frees the arrays of a pattern. */
void bsv_pattern_free(bsv_pattern *pattern);

/* Returns the triangle that holds all the entries of a square pattern. It returns BSV_WHOLE if the
 * pattern is diagonal, is not square, or has entries in both triangles. */
bsv_stored_part bsv_pattern_part(const bsv_pattern *pattern);

/* Returns whether the stored values are already those of the pattern, so that the gather can be
 * skipped. `stored` is the number of those values. */
bool bsv_gather_is_identity(const bsv_gather *gather, const bsv_pattern *pattern, int64_t stored);

/* Changes `gather` so that it fills a dense matrix, in place of the values of `pattern`. */
void bsv_gather_densify(bsv_gather *gather, const bsv_pattern *pattern, bool column_major);

/* Moves the `stored` values of one item to `target`, which must hold zeros. */
void bsv_gather_apply(const bsv_gather *gather, bsv_type type, const void *stored, void *target);

/* Allocates `count` indices that are 0, to be released with free. Returns NULL only if memory runs
 * out, and not for a count of 0. */
int32_t *bsv_indices(int64_t count);

/* Turns the lengths of lists, in start[1] to start[lists], into the index at which each list
 * starts, followed by their total. start[0] must be 0. */
void bsv_counts_to_starts(int32_t *start, int32_t lists);

/* Lists by columns the entries that `row_start` and `column` give by rows. It writes
 * `column_start`, which must hold zeros, and `row`. Unless `position` is NULL, it gets each entry's
 * index in the order by rows. */
void bsv_transpose(int32_t rows, int32_t columns, const int32_t *row_start, const int32_t *column,
                   int32_t *column_start, int32_t *row, int32_t *position);

/* Returns whether a `permutation` of 0 to n − 1 makes an odd number of exchanges. `work` is scratch
 * for n numbers. */
bool bsv_is_odd_permutation(int32_t n, const int32_t *permutation, int32_t *work);
