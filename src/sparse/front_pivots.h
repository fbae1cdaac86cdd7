/* Chooses the pivots that all items share in the multifrontal factorization on the GPU. */
#pragma once

#include "sparse/pivots.h"

/* Makes analysis->tree with the pivots on the diagonal. */
bsv_code bsv_plan_diagonal_fronts(bsv_analysis *analysis, bsv_error *error);

/* Does the same, but first moves rows if the diagonal of a sample is zero or far too small. The
 * arguments are those of bsv_choose_pivots. */
bsv_code bsv_plan_matched_fronts(bsv_analysis *analysis, int64_t items, bsv_sample_reader read,
                                 void *context, bsv_error *error);

/* Returns the bytes of the tree, and of the entries, factors and updates of that many `matrices`,
 * whose numbers have that `size`. */
int64_t bsv_front_bytes(const bsv_analysis *analysis, int halves, int64_t size, int64_t matrices);

/* Sets `*moved` to a new list of the row to which such a sample moves each row. The caller frees
 * it. A failure leaves `*moved` unchanged. */
bsv_code bsv_match_sample(const bsv_pattern *pattern, int64_t items, bsv_sample_reader read,
                          void *context, int32_t **moved, bsv_error *error);

/* Makes `*result` the pattern in which row i has been moved to moved[i]. Free it even after a
 * failure. */
bsv_code bsv_move_rows(const bsv_pattern *pattern, const int32_t *moved, bsv_pattern *result,
                       bsv_error *error);
