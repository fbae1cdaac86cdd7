#include "core/operation.h"

#include <math.h>
#include <string.h>

#include "core/retry_limits.h"

int bsv_required_operands(const bsv_operation *operation) {
    int count = 0;
    while (count < BSV_MAX_OPERANDS && operation->operands[count].name &&
           !operation->operands[count].is_optional)
        count++;
    return count;
}

bsv_stored_part bsv_stored_part_of(bsv_uplo uplo) {
    if (uplo == BSV_UPLO_BOTH)
        return BSV_WHOLE;
    return uplo == BSV_UPLO_LOWER ? BSV_LOWER_TRIANGLE : BSV_UPPER_TRIANGLE;
}

bool bsv_must_be_hermitian(const bsv_problem *problem) {
    const bsv_assumption assume = problem->options.assume;
    return problem->operation->is_hermitian || assume == BSV_ASSUME_SPD ||
           assume == BSV_ASSUME_HERMITIAN;
}

bsv_factorization bsv_factorization_of(const bsv_problem *problem) {
    const bsv_factorization own = problem->operation->factorization;
    return own == BSV_SPARSE_LU && problem->options.assume == BSV_ASSUME_SPD ? BSV_SPARSE_LDL : own;
}

bool bsv_screens_hermitian(const bsv_problem *problem) {
    return !problem->pattern && problem->options.uplo == BSV_UPLO_BOTH &&
           bsv_must_be_hermitian(problem);
}

int bsv_inverted_operand(const bsv_problem *problem) {
    const bsv_operation *operation = problem->operation;
    for (int i = 0; operation->inverted && i < problem->operand_count; i++)
        if (strcmp(operation->operands[i].name, operation->inverted) == 0)
            return i;
    return -1;
}

double bsv_retry_rcond(const bsv_problem *problem) {
    const double margin = bsv_inverted_operand(problem) > 0 ? BSV_B_RCOND_MARGIN : BSV_RCOND_MARGIN;
    return margin * fmax(problem->options.rcond, bsv_type_epsilon(problem->type));
}

double bsv_retry_sweep_rcond(const bsv_problem *problem) {
    const double least = bsv_retry_rcond(problem);
    return problem->rcond_result ? least : sqrt(least);
}

double bsv_sparse_epsilons(const bsv_pattern *pattern) {
    int64_t longest = 0;
    for (int32_t i = 0; i < pattern->rows; i++)
        longest = bsv_max(longest, pattern->row_start[i + 1] - pattern->row_start[i]);
    return (double)bsv_max(BSV_SPARSE_EPSILONS, longest);
}

double bsv_sparse_componentwise_limit(const bsv_problem *problem) {
    return fmin(problem->options.tolerance, BSV_SPARSE_EPSILONS * bsv_type_epsilon(problem->type));
}

bool bsv_operation_takes(const bsv_operation *operation, const char *option) {
    for (const char *const *own = operation->own_options; *own; own++)
        if (strcmp(*own, option) == 0)
            return true;
    return false;
}

bsv_code bsv_problem_define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                            bsv_error *error) {
    problem->operand_count =
        (int)bsv_max(problem->operand_count, bsv_required_operands(problem->operation));
    BSV_TRY(problem->operation->define(problem, stored, batch, error));
    for (int i = 0; problem->pattern && i < problem->operand_count; i++)
        if (!bsv_is_rhs(problem->operation, i))
            problem->operands[i].elements = problem->pattern->count;
    for (bsv_operand *each = problem->operands; each < problem->operands + problem->operand_count;
         each++)
        each->is_shared = bsv_shape_count(&each->batch) == 1 && bsv_shape_count(batch) > 1;
    if (bsv_shape_count(batch) == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "a batch of shape %s has more items than 64 bits count",
                        bsv_shape_text(batch).text);
    if (problem->options.tolerance == 0)
        problem->options.tolerance =
            30 * bsv_rounding_size(problem) * bsv_type_epsilon(problem->type);
    return BSV_SUCCESS;
}

bool bsv_is_rhs(const bsv_operation *operation, int operand) {
    return operand < BSV_MAX_OPERANDS && operation->operands[operand].is_rhs;
}

bsv_uplo bsv_triangle_read(const bsv_problem *problem, int operand) {
    if (bsv_is_rhs(problem->operation, operand))
        return BSV_UPLO_BOTH;
    if (problem->options.assume >= BSV_ASSUME_LOWER)
        return problem->options.assume == BSV_ASSUME_LOWER ? BSV_UPLO_LOWER : BSV_UPLO_UPPER;
    return problem->options.uplo;
}

bsv_operand bsv_matrix_operand(const bsv_problem *problem, const bsv_shape *stored) {
    const int64_t *last_two = stored->dims + stored->rank - 2;
    const bool swap = problem->options.column_major;
    return (bsv_operand){.rows = last_two[swap],
                         .columns = last_two[!swap],
                         .elements = bsv_mul(last_two[0], last_two[1]),
                         .batch = bsv_shape_leading(stored, stored->rank - 2)};
}

bsv_code bsv_define_matrices(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                             bsv_error *error) {
    const int rank = stored->rank;
    const int64_t *dims = stored->dims;
    if (problem->operation->needs_square &&
        (rank < 2 || dims[rank - 1] != dims[rank - 2] || dims[rank - 1] < 1))
        return BSV_FAIL(error, BSV_INVALID,
                        "found shape %s; %s expects square matrices in the last two axes, "
                        "(..., n, n) with any batch axes first and n of at least 1",
                        bsv_shape_text(stored).text, problem->operation->name);
    if (rank < 2 || bsv_min(dims[rank - 1], dims[rank - 2]) < 1 ||
        bsv_max(dims[rank - 1], dims[rank - 2]) > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "found shape %s; %s expects matrices in the last two axes, "
                        "(..., m, n) with any batch axes first and m and n from 1 to 2^31",
                        bsv_shape_text(stored).text, problem->operation->name);
    problem->operands[0] = bsv_matrix_operand(problem, stored);
    *batch = problem->operands[0].batch;
    return BSV_SUCCESS;
}

bool bsv_broadcast(const bsv_shape *a, const bsv_shape *b, bsv_shape *batch) {
    if (a->rank > 0 && b->rank > 0 && a->rank != b->rank)
        return false;
    *batch = a->rank > 0 ? *a : *b;
    for (int axis = 0; a->rank > 0 && axis < b->rank; axis++) {
        if (a->dims[axis] == 1)
            batch->dims[axis] = b->dims[axis];
        else if (b->dims[axis] != 1 && b->dims[axis] != a->dims[axis])
            return false;
    }
    return true;
}

double bsv_rounding_size(const bsv_problem *problem) {
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns;
    const int64_t most = bsv_type_is_double(problem->type) ? INT64_MAX : 1024;
    return (double)bsv_max(bsv_min(m, n), bsv_min(bsv_max(m, n), most));
}

void bsv_define_least_rcond(bsv_problem *problem) {
    bsv_options *options = &problem->options;
    if (options->rcond == 0)
        options->rcond = fmax(bsv_type_epsilon(problem->type), options->matrix_epsilon);
}

bsv_code bsv_define_condition(bsv_problem *problem, bsv_error *error) {
    const bsv_options *options = &problem->options;
    if (options->no_check && options->rcond > 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "--rcond is a limit on the condition, which --no-check does not estimate");
    bsv_define_least_rcond(problem);
    if (options->no_check || options->without_rcond)
        return BSV_SUCCESS;
    problem->rcond_result = problem->result_count;
    bsv_define_scalar_result(problem, "rcond", bsv_type_real(problem->type))->is_extra = true;
    return BSV_SUCCESS;
}

void bsv_define_work(bsv_problem *problem, double per_cube) {
    const double m = (double)problem->operands[0].rows, n = (double)problem->operands[0].columns;
    const double per_entry = per_cube * (m < n ? m : n) + 4 * (double)problem->operands[1].columns;
    problem->flops = m * n * ((bsv_type_is_complex(problem->type) ? 3 : 1) * per_entry + 500);
}

bsv_result *bsv_define_scalar_result(bsv_problem *problem, const char *name, bsv_type type) {
    assert(problem->result_count < BSV_MAX_RESULTS);
    const int index = problem->result_count++;
    problem->results[index] = (bsv_result){.type = type, .place = index};
    assert(strlen(name) < BSV_NAME_BYTES);
    memcpy(problem->results[index].name, name, strlen(name));
    return &problem->results[index];
}

bsv_result *bsv_define_vector_result(bsv_problem *problem, const char *name, bsv_type type,
                                     int64_t length) {
    bsv_result *result = bsv_define_scalar_result(problem, name, type);
    result->shape = (bsv_shape){1, {length}};
    return result;
}

bsv_result *bsv_define_matrix_result(bsv_problem *problem, const char *name, int64_t rows,
                                     int64_t columns) {
    bsv_result *result = bsv_define_scalar_result(problem, name, problem->type);
    result->shape = problem->options.column_major ? (bsv_shape){2, {columns, rows}}
                                                  : (bsv_shape){2, {rows, columns}};
    return result;
}
