#include "ops/operation.h"

#include "ops/eigh.h"

const bsv_operation *const bsv_operations[] = {&bsv_eigh, NULL};

bsv_code bsv_problem_define(bsv_problem *problem, const bsv_operation *operation, bsv_type type,
                            const bsv_options *options, const bsv_shape *stored, bsv_shape *batch,
                            bsv_error *error) {
    *problem = (bsv_problem){.operation = operation,
                             .type = type,
                             .options = *options,
                             .operand_count = operation->operand_count};
    BSV_TRY(operation->define(problem, stored, batch, error));
    if (bsv_shape_count(batch) == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "a batch of shape %s has more items than 64 bits count",
                        bsv_shape_text(batch).text);
    if (problem->options.tolerance == 0) {
        const int64_t n = bsv_max(problem->operands[0].rows, problem->operands[0].columns);
        problem->options.tolerance = 30 * (double)n * bsv_type_epsilon(type);
    }
    return BSV_SUCCESS;
}

bsv_code bsv_define_square_matrices(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                                    bsv_error *error) {
    const int rank = stored->rank;
    if (rank < 2 || stored->dims[rank - 1] != stored->dims[rank - 2] || stored->dims[rank - 1] < 1)
        return BSV_FAIL(error, BSV_INVALID,
                        "found shape %s; %s expects square matrices in the last two axes, "
                        "(..., n, n) with any batch axes first and n of at least 1",
                        bsv_shape_text(stored).text, problem->operation->name);
    const int64_t n = stored->dims[rank - 1];
    problem->operands[0] = (bsv_operand){.rows = n, .columns = n, .elements = bsv_mul(n, n)};
    *batch = bsv_shape_leading(stored, rank - 2);
    return BSV_SUCCESS;
}

void bsv_define_vector_result(bsv_problem *problem, const char *name, bsv_type type,
                              int64_t length) {
    problem->results[problem->result_count++] = (bsv_result){name, type, {1, {length}}};
}

void bsv_define_matrix_result(bsv_problem *problem, const char *name, int64_t rows,
                              int64_t columns) {
    const bool swap = problem->options.column_major;
    const bsv_shape shape = {2, {swap ? columns : rows, swap ? rows : columns}};
    problem->results[problem->result_count++] = (bsv_result){name, problem->type, shape};
}
