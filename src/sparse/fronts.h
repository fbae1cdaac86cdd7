/* The structure of the triangle R in W = Q R, where W is a sparse A, or Aᴴ if A has more columns
 * than rows. It is that of the Cholesky factor of WᴴW (George and Heath, Linear Algebra Appl. 34,
 * 1980), so a band stays a band. The columns of a row of R are its *front*, and the next of them is
 * its *parent*. */
#pragma once

#include "sparse/pattern.h"

/* The entries of W by rows. They index the lists of the pattern by rows, or by columns if A is
 * wide. */
typedef struct {
    int32_t rows, columns;
    const int32_t *row_start, *column;
    const int32_t *column_start, *row;
} bsv_tall_pattern;

/* Returns W for the pattern of A. */
bsv_tall_pattern bsv_tall_pattern_of(const bsv_pattern *a);

/* All columns but those of W itself are counted in the new order, in which each subtree of the
 * parents is a range that ends with its root. */
typedef struct {
    int32_t *place;           /* where each column of W goes */
    int32_t *parent, *length; /* of each row of R; a root has the parent −1 */
    int32_t *leftmost;        /* the first column of each row of W, or the number of columns */
    /* The rows of W in the order of their first columns, and where those of each column start. */
    int32_t *sorted_rows, *first_row;
    int32_t widest;  /* the largest length */
    int64_t entries; /* of R */
    int64_t stacked; /* the most entries that wait for their parents at one time */
    double multiply_adds;
} bsv_fronts;

/* Fills in `*fronts`. Free it even after a failure. */
bsv_code bsv_fronts_analyze(const bsv_pattern *pattern, bsv_fronts *fronts, bsv_error *error);

void bsv_fronts_free(bsv_fronts *fronts);

/* Returns whether the front of row j is what remains of the one before it. */
static inline bool bsv_continues_front(const bsv_fronts *fronts, int32_t j) {
    return j > 0 && fronts->parent[j - 1] == j && fronts->length[j] == fronts->length[j - 1] - 1;
}

/* Returns the entries of the triangle that the front of row j leaves for its parent. */
static inline int64_t bsv_remainder_of(const bsv_fronts *fronts, int32_t j) {
    return (int64_t)fronts->length[j] * (fronts->length[j] - 1) / 2;
}

/* Lists the ascending `column`s of each row of R, and where each row `start`s. `marks` is scratch
 * for a number for each column. */
void bsv_fronts_list(const bsv_pattern *pattern, const bsv_fronts *fronts, int64_t *start,
                     int32_t *column, int32_t *marks);
