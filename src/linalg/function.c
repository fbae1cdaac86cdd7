#include "linalg/function.h"

bsv_code bsv_define_function(bsv_problem *problem, const bsv_shape *stored, const char *name,
                             bsv_shape *batch, bsv_error *error) {
    const bsv_assumption assume = problem->options.assume;
    if (assume != BSV_ASSUME_GENERAL && assume != BSV_ASSUME_HERMITIAN)
        return BSV_FAIL(error, BSV_INVALID, "--assume of %s expects one of: general, hermitian",
                        problem->operation->name);
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const int64_t n = problem->operands[0].rows;
    bsv_result *result = bsv_define_matrix_result(problem, name, n, n);
    result->has_rows = result->is_like_a = true;
    bsv_define_work(problem, 50);
    return BSV_SUCCESS;
}

const char *bsv_why_not_eigenpairs_alone(const bsv_problem *problem) {
    return bsv_must_be_hermitian(problem) || problem->options.uplo != BSV_UPLO_BOTH
               ? NULL
               : "needs --assume hermitian";
}
