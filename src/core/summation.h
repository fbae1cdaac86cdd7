/* Which items form each sum, and which results the summing stage gives. */
#pragma once

#include "core/operation.h"

/* Returns whether any option or input of the summing stage is given. */
bool bsv_mentions_sums(const bsv_problem *problem);

/* Sets `sums` and `summation` in the stages of a problem whose results are defined, and whose batch
 * has the shape `batch`. It refuses bad axes, and options that do not go together. */
bsv_code bsv_define_summation(bsv_problem *problem, const bsv_shape *batch, bsv_error *error);

/* Returns the axes of `batch` that are not summed over, which form the batch of the sums. */
bsv_shape bsv_shape_of_sums(const bsv_summation *summation, const bsv_shape *batch);

/* Returns the problem whose items are the sums. Its results are those that a caller gets, and only
 * they, its options and its rows have a meaning. A problem without sums is returned as it is. */
bsv_problem bsv_as_summed(const bsv_problem *problem);

/* Returns the index in the flattened `batch` of the given term of the given sum. `*run` receives
 * how many items from there on follow each other in the batch and are, if `ends_in_terms` is set,
 * the next terms of that sum, or else the same term of the next sums. */
int64_t bsv_item_of_term(const bsv_summation *summation, const bsv_shape *batch, int64_t sum,
                         int64_t term, int64_t *run);
