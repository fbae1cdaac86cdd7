/* Detects items that are spoiled by narrowing, the conversion from double to single precision that
 * --precision single asks for.
 *
 * A number below float32's normal range loses its digits. That is harmless in the decaying tail of
 * a kernel or a load vector. It does harm if a whole row or column is that small, because a number
 * is measured against its own row and column. Such an item gets a NaN. */
#pragma once

#include "core/problem.h"

/* Puts a NaN into `item`, one narrowed matrix of the operand, if underflow has spoiled it. `stored`
 * holds the `count` numbers of `type` that the matrix was converted from. */
void bsv_judge_narrowed_matrix(const bsv_problem *problem, int operand, bsv_type type,
                               const void *stored, int64_t count, void *item);

/* Marks the numbers of right-hand sides that have underflowed to 0, so that bsv_judge_narrowed_rhs
 * can tell them from true zeros. `converted` was made from the `count` numbers of `type` in
 * `stored`. The mark is the smallest subnormal float, with the number's sign. */
void bsv_mark_narrowed_rhs(bsv_type type, const void *stored, int64_t count,
                           bsv_type converted_type, void *converted);

/* Puts a NaN into each item of `batch` whose right-hand side has underflowed by enough to matter
 * for its matrix. It then turns the marks of bsv_mark_narrowed_rhs back into zeros. */
bsv_code bsv_judge_narrowed_rhs(const bsv_problem *problem, const bsv_batch *batch,
                                bsv_error *error);
