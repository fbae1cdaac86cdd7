/* The operation qr: its results, its options and its methods. It computes the thin A = Q R, where R
 * has a real diagonal that is not negative. */

#include "cpu/implementation.h"

BSV_PICK_REAL_OR_COMPLEX(wide, bsv_qr_wide)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_qr_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns,
                  k = bsv_min(m, n);
    bsv_define_matrix_result(problem, "Q", m, k)->role = BSV_VECTORS_IN_COLUMNS;
    bsv_define_matrix_result(problem, "R", k, n)->role = BSV_VECTORS_IN_ROWS;
    bsv_define_work(problem, 8);
    return BSV_SUCCESS;
}

static const bsv_method methods[] = {
    {"fused", "our own kernel, for min(m, n) up to 512", BSV_DEVICE_GPU,
     .why_not = bsv_why_not_one_crew},
    {"lapack", "LAPACK in double precision, threaded over items", BSV_DEVICE_CPU, .cpu = wide},
    {0},
};

const bsv_operation bsv_qr_operation = {
    .name = "qr",
    .summary = "the thin QR factorization, A = Q R",
    .examples = "  batchsolve qr in.h5 out.h5\n"
                "  batchsolve qr in.h5 out.h5 --diagonal\n",
    .own_options = (const char *const[]){NULL},
    .operands = {{"A", .option = "a"}},
    .define = define,
    .methods = methods,
    .retry = wide,
    .verifier = verifier,
};
