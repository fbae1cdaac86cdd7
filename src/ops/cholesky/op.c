/* The operation cholesky: its results, its options and its methods. It computes A = L Lᴴ and log
 * det A for Hermitian positive definite A. */

#include "core/bounds.h"
#include "cpu/instruction_set.h"

BSV_PICK_BY_INSTRUCTION_SET(simd, bsv_cholesky_simd)
BSV_PICK_BY_TYPE(lapack, bsv_cholesky_lapack)
BSV_PICK_REAL_OR_COMPLEX(retry, bsv_cholesky_retry)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_cholesky_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const int64_t n = problem->operands[0].rows;
    bsv_define_matrix_result(problem, "L", n, n);
    bsv_define_scalar_result(problem, "logdet", bsv_type_real(problem->type))->is_extra = true;
    bsv_define_work(problem, 2);
    return bsv_define_condition(problem, error);
}

static const bsv_method methods[] = {
    {"fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     .max_size = BSV_FUSED_MAX_SIZE},
    {"block", "our own kernels, a block of threads for each dense matrix", BSV_DEVICE_GPU,
     .max_size = BSV_BLOCK_MAX_SIZE},
    {"cusolver", "cuSOLVER", BSV_DEVICE_GPU, .max_size = BSV_LARGEST_PACKED_SIZE},
    {"simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     .max_size = BSV_SIMD_MAX_SIZE, .cpu = simd},
    {"lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, .cpu = lapack},
    {0},
};

const bsv_operation bsv_cholesky_operation = {
    .name = "cholesky",
    .summary = "A = L L^H and log det A, for positive definite matrices",
    .examples = "  batchsolve cholesky in.h5 out.h5\n"
                "  batchsolve cholesky in.h5 out.h5 --a /covariance --uplo lower\n",
    .own_options = (const char *const[]){"uplo", "rcond", "keep-ill-conditioned", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .is_hermitian = true,
    .inverted = "A",
    .listed_results = 2,
    .define = define,
    .methods = methods,
    .retry = retry,
    .verifier = verifier,
};
