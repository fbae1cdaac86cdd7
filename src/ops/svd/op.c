/* The operation svd: its results, its options and its methods. It computes the thin singular value
 * decomposition A = U S Vh. */

#include "core/bounds.h"
#include "cpu/instruction_set.h"
#include "linalg/svd.h"

BSV_PICK_BY_INSTRUCTION_SET(simd, bsv_svd_simd)
BSV_PICK_BY_TYPE(lapack, bsv_svd_lapack)
BSV_PICK_REAL_OR_COMPLEX(retry, bsv_svd_retry)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_svd_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const int64_t m = problem->operands[0].rows, n = problem->operands[0].columns,
                  k = bsv_min(m, n);
    bsv_result *values = bsv_define_vector_result(problem, "S", bsv_type_real(problem->type), k);
    values->role = BSV_VALUES;
    if (!problem->options.values_only) {
        bsv_result *left = bsv_define_matrix_result(problem, "U", m, k);
        left->role = BSV_VECTORS_IN_COLUMNS;
        left->place = 0; /* callers get U first, as from NumPy */
        values->place = 1;
        bsv_define_matrix_result(problem, "Vh", k, n)->role = BSV_VECTORS_IN_ROWS;
    }
    bsv_define_work(problem, problem->options.values_only ? 4 : 20);
    return BSV_SUCCESS;
}

static const bsv_method methods[] = {
    {"fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     .max_size = BSV_FUSED_MAX_SIZE},
    {"block", "our own kernels, a block of threads for each dense matrix", BSV_DEVICE_GPU,
     .max_size = BSV_LARGEST_PACKED_SIZE, .suits = bsv_jacobi_svd_is_faster},
    {"cusolver", "cuSOLVER", BSV_DEVICE_GPU, .max_size = BSV_LARGEST_PACKED_SIZE},
    {"simd", "one small dense matrix for each vector lane", BSV_DEVICE_CPU,
     .max_size = BSV_SIMD_MAX_SIZE, .cpu = simd},
    {"lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, .cpu = lapack},
    {0},
};

const bsv_operation bsv_svd_operation = {
    .name = "svd",
    .summary = "the thin singular value decomposition, A = U S Vh",
    .examples = "  batchsolve svd in.h5 out.h5\n"
                "  batchsolve svd in.h5 out.h5 --values-only\n",
    .own_options =
        (const char *const[]){"values-only", "subset", "phase", "histogram", "broadening", NULL},
    .operands = {{"A", .option = "a"}},
    .define = define,
    .methods = methods,
    .retry = retry,
    .verifier = verifier,
};
