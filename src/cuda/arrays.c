#include "cuda/arrays.h"

#include <math.h>

#include "core/operation.h"
#include "core/retry_limits.h"

int64_t bsv_matrices_among(const bsv_problem *problem, int operand, int64_t items) {
    return problem->operands[operand].is_shared ? 1 : items;
}

bsv_stored bsv_stored_operand(const bsv_problem *problem, const bsv_batch *batch, int operand,
                              bool is_hermitian) {
    const bsv_operand *size = &problem->operands[operand];
    bsv_stored stored = {.matrices = {problem->type, (int)size->rows, (int)size->columns,
                                      !problem->options.column_major,
                                      bsv_matrices_among(problem, operand, batch->count),
                                      batch->operands[operand]},
                         .tolerance_exponent = ilogb(bsv_hermitian_tolerance(problem))};
    const bsv_uplo read = bsv_triangle_read(problem, operand);
    if (is_hermitian) {
        stored.form = BSV_FORM_HERMITIAN;
        stored.uplo = read;
    } else if (read != BSV_UPLO_BOTH) {
        stored.form = read == BSV_UPLO_LOWER ? BSV_FORM_LOWER : BSV_FORM_UPPER;
    }
    return stored;
}

bsv_hermitian_batch bsv_small_operand(const bsv_problem *problem, const bsv_batch *batch,
                                      int operand) {
    return (bsv_hermitian_batch){.type = problem->type,
                                 .n = (int)problem->operands[0].rows,
                                 .column_major = problem->options.column_major,
                                 .uplo = problem->options.uplo,
                                 .tolerance_exponent = ilogb(bsv_hermitian_tolerance(problem)),
                                 .count = batch->count,
                                 .data = batch->operands[operand],
                                 .is_shared = problem->operands[operand].is_shared};
}

bsv_matrices bsv_stored_result(const bsv_problem *problem, const bsv_batch *batch, int result,
                               int64_t rows, int64_t columns) {
    return (bsv_matrices){problem->type, (int)rows,
                          (int)columns,  !problem->options.column_major,
                          batch->count,  batch->results[result]};
}

/* A first try cannot judge a limit below its own eps, or one that is relative to a sweep's terms.
 */
static double failing_rcond(const bsv_problem *problem) {
    const bsv_options *options = &problem->options;
    if (options->keep_ill_conditioned || options->rcond < bsv_type_epsilon(problem->type) ||
        problem->operands[0].has_term_sizes)
        return 0;
    return options->rcond / BSV_RCOND_MARGIN;
}

bsv_outcomes bsv_outcomes_of(const bsv_problem *problem, const bsv_batch *batch) {
    return (bsv_outcomes){problem->options.tolerance,
                          batch->status,
                          batch->residual,
                          bsv_retry_rcond(problem),
                          bsv_batch_rcond(problem, batch),
                          failing_rcond(problem)};
}

void *bsv_take_reals(bsv_type type, int64_t count, bsv_arena *arena) {
    return bsv_arena_take(arena, count, bsv_type_size(bsv_type_real(type)));
}

bsv_matrices bsv_take_matrices(bsv_type type, int64_t rows, int64_t columns, int64_t count,
                               bsv_arena *arena) {
    void *data = bsv_arena_take(arena, bsv_mul(bsv_mul(rows, columns), count), bsv_type_size(type));
    return (bsv_matrices){type, (int)rows, (int)columns, .count = count, .data = data};
}

bsv_packed bsv_take_packed(bsv_type type, int64_t rows, int64_t columns, int64_t count,
                           bsv_scaling scaling, bool with_copy, bsv_arena *arena) {
    bsv_packed packed = {scaling, .matrices = bsv_take_matrices(type, rows, columns, count, arena)};
    packed.is_measured = with_copy;
    if (with_copy)
        packed.copy = bsv_take_matrices(type, rows, columns, count, arena).data;
    if (scaling != BSV_SCALE_WHOLE) {
        packed.row_scale = bsv_take_reals(type, bsv_mul(rows, count), arena);
        packed.column_scale = bsv_take_reals(type, bsv_mul(rows, count), arena);
    }
    packed.properties = bsv_arena_take(arena, count, sizeof *packed.properties);
    packed.info = bsv_arena_take(arena, count, sizeof *packed.info);
    return packed;
}

void *bsv_matrix_address(const bsv_matrices *matrices, int64_t item) {
    const int64_t elements = (int64_t)matrices->rows * matrices->columns;
    return (char *)matrices->data +
           (matrices->count == 1 ? 0 : item * elements * bsv_type_size(matrices->type));
}
