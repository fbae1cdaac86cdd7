#include "ops/factors.h"

static bsv_code define_cholesky(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                                bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const int64_t n = problem->operands[0].rows;
    bsv_define_matrix_result(problem, "L", n, n);
    bsv_define_real_result(problem, "logdet");
    bsv_define_work(problem, 2);
    return bsv_define_condition(problem, error);
}

static bsv_code define_svd(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                           bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns,
                  k = bsv_min(m, n);
    bsv_define_vector_result(problem, "S", bsv_type_real(problem->type), k);
    if (!problem->options.values_only) {
        bsv_define_matrix_result(problem, "U", m, k);
        bsv_define_matrix_result(problem, "Vh", k, n);
    }
    bsv_define_work(problem, problem->options.values_only ? 4 : 20);
    return BSV_SUCCESS;
}

const bsv_operation bsv_cholesky_operation = {
    .name = "cholesky",
    .summary = "A = L L^H and log det A, for positive definite matrices",
    .examples = "  batchsolve cholesky in.h5 out.h5\n"
                "  batchsolve cholesky in.h5 out.h5 --a /covariance --uplo lower\n",
    .own_options = (const char *const[]){"uplo", "rcond", "keep-ill-conditioned", NULL},
    .operand_count = 1,
    .operand_names = {"A"},
    .needs_square = true,
    .inverted = "A",
    .define = define_cholesky,
};

const bsv_operation bsv_svd_operation = {
    .name = "svd",
    .summary = "the thin singular value decomposition, A = U S Vh",
    .examples = "  batchsolve svd in.h5 out.h5\n"
                "  batchsolve svd in.h5 out.h5 --values-only\n",
    .own_options = (const char *const[]){"values-only", "phase", NULL},
    .operand_count = 1,
    .operand_names = {"A"},
    .define = define_svd,
};
