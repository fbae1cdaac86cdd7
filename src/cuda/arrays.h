/* Describes a problem's operands and results in the structs that the kernels take, and lays out
 * packed matrices (see cuda/device/packed.h). An `operand` or `result` is an index into the
 * problem's list of them. */
#pragma once

#include "core/problem.h"
#include "cuda/device/small_batch.h"

/* Returns how many matrices of an operand `items` items have: 1 if they all share one. */
int64_t bsv_matrices_among(const bsv_problem *problem, int operand, int64_t items);

/* Describes an operand of the batch as it is stored, with the triangle that the options select.
 * With `is_hermitian`, the stored entries stand for a Hermitian matrix. */
bsv_stored bsv_stored_operand(const bsv_problem *problem, const bsv_batch *batch, int operand,
                              bool is_hermitian);

/* Describes a square operand of the batch, which has the size of A, for the fused kernels. */
bsv_hermitian_batch bsv_small_operand(const bsv_problem *problem, const bsv_batch *batch,
                                      int operand);

/* Describes a result of the batch as matrices of `rows` × `columns`. Their `data` is NULL if the
 * problem has no such result. */
bsv_matrices bsv_stored_result(const bsv_problem *problem, const bsv_batch *batch, int result,
                               int64_t rows, int64_t columns);

/* Returns the batch's arrays of statuses, residuals and rcond, with the problem's limits for
 * them. */
bsv_outcomes bsv_outcomes_of(const bsv_problem *problem, const bsv_batch *batch);

/* Lays out `count` real numbers that have the precision of `type`. */
void *bsv_take_reals(bsv_type type, int64_t count, bsv_arena *arena);

/* Lays out `count` column-major matrices. */
bsv_matrices bsv_take_matrices(bsv_type type, int64_t rows, int64_t columns, int64_t count,
                               bsv_arena *arena);

/* Lays out `count` packed matrices with their scales, properties and `info`. `with_copy` adds the
 * copy that a check needs, and asks for the norms in the properties. */
bsv_packed bsv_take_packed(bsv_type type, int64_t rows, int64_t columns, int64_t count,
                           bsv_scaling scaling, bool with_copy, bsv_arena *arena);

/* Returns the address of an item's matrix, or of the only matrix if all items share it. */
void *bsv_matrix_address(const bsv_matrices *matrices, int64_t item);

/* Describes the copy of the packed matrices, which a factorization leaves unchanged. */
static inline bsv_matrices bsv_copy_of(const bsv_packed *packed) {
    bsv_matrices copy = packed->matrices;
    copy.data = packed->copy;
    return copy;
}
