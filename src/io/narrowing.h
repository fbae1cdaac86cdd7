/* With --precision single, a number below float32's range loses its digits. That is harmless in the
 * tail of a kernel or a load. It is not where a whole row or column is small, as it is then the
 * number's own row or column that it is measured against. Such an item gets a NaN. */
#pragma once

#include "core/problem.h"

/* For one item of a matrix operand, converted from the `count` numbers of `type` in `stored`. */
void bsv_judge_narrowed_matrix(const bsv_problem *problem, int operand, bsv_type type,
                               const void *stored, int64_t count, void *item);

/* For right-hand sides that were converted from `stored`. A number that has become 0 is set to the
 * least float instead, so that the next function can tell. */
void bsv_mark_narrowed_rhs(bsv_type type, const void *stored, int64_t count,
                           bsv_type converted_type, void *converted);

/* Judges those right-hand sides against their matrices, and takes the marks away. */
bsv_code bsv_judge_narrowed_rhs(const bsv_problem *problem, const bsv_batch *batch,
                                bsv_error *error);
