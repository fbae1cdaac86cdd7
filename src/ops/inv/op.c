/* The operation inv: its results, its options and its methods. The inverse of a square matrix is
 * found as the solution of A X = I, by the code that `solve` uses for dense systems. */

#include "core/bounds.h"
#include "cpu/instruction_set.h"
#include "linalg/system.h"

BSV_PICK_BY_INSTRUCTION_SET(simd, bsv_inv_simd)
BSV_PICK_BY_TYPE(lapack, bsv_system_lapack)
BSV_PICK_REAL_OR_COMPLEX(retry, bsv_system_retry)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_inv_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    bsv_define_matrix_result(problem, "inverse", problem->operands[0].rows,
                             problem->operands[0].rows)
        ->has_rows = true;
    return bsv_define_square_system(problem, error);
}

static const bsv_method methods[] = {
    {"fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     .max_size = BSV_FUSED_MAX_SIZE},
    {"block", "our own kernels, a block of threads for each dense matrix", BSV_DEVICE_GPU,
     .max_size = BSV_BLOCK_MAX_SIZE},
    {"cusolver", "cuSOLVER and cuBLAS", BSV_DEVICE_GPU, .max_size = BSV_LARGEST_PACKED_SIZE},
    {"simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     .max_size = BSV_SIMD_MAX_SIZE, .cpu = simd, .why_not = bsv_why_not_plain_lu},
    {"lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, .cpu = lapack},
    {0},
};

const bsv_operation bsv_inv_operation = {
    .name = "inv",
    .summary = "the inverse of square matrices",
    .examples = "  batchsolve inv in.h5 out.h5\n"
                "  batchsolve inv in.h5 out.h5 --assume spd --uplo lower\n",
    .own_options =
        (const char *const[]){"assume", "uplo", "rcond", "keep-ill-conditioned", "rows", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = retry,
    .verifier = verifier,
};
