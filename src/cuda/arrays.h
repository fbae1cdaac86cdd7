/* Describes a problem's arrays to the kernels, and lays out packed ones. */
#pragma once

#include "core/problem.h"
#include "cuda/device/small_batch.h"

/* How many matrices of an operand serve `items`. */
int64_t bsv_matrices_among(const bsv_problem *problem, int operand, int64_t items);

/* An operand as it is stored, with the form that the options give it. */
bsv_stored bsv_stored_operand(const bsv_problem *problem, const bsv_batch *batch, int operand,
                              bool is_hermitian);
bsv_hermitian_batch bsv_small_operand(const bsv_problem *problem, const bsv_batch *batch,
                                      int operand);

/* A result as it is stored. It has no data if the problem has no such result. */
bsv_matrices bsv_stored_result(const bsv_problem *problem, const bsv_batch *batch, int result,
                               int64_t rows, int64_t columns);
bsv_verdicts bsv_verdicts_of(const bsv_problem *problem, const bsv_batch *batch);

void *bsv_take_reals(bsv_type type, int64_t count, bsv_arena *arena);
bsv_matrices bsv_take_matrices(bsv_type type, int64_t rows, int64_t columns, int64_t count,
                               bsv_arena *arena);
bsv_packed bsv_take_packed(bsv_type type, int64_t rows, int64_t columns, int64_t count,
                           bsv_scaling scaling, bool with_copy, bsv_arena *arena);

void *bsv_matrix_address(const bsv_matrices *matrices, int64_t item);

static inline bsv_matrices bsv_copy_of(const bsv_packed *packed) {
    bsv_matrices copy = packed->matrices;
    copy.data = packed->copy;
    return copy;
}
