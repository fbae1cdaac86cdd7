/* The operation slogdet: its results, its options and its methods. It writes the determinant as
 *
 *     det A = sign · exp(logabsdet),
 *
 * which neither overflows nor underflows. With the scales R and C of `solve`, and the factors
 * P (R A C) = L U,
 *
 *     det A = det P · Π uᵢᵢ / (Π rᵢ · Π cᵢ)
 *
 * (Higham, Accuracy and Stability of Numerical Algorithms, 2nd edition, 2002, section 14.6).
 *
 * A determinant cannot be checked by itself, so the factors are. The residual is the backward error
 * with which they solve (R A C) y = b for a fixed random b, the probe:
 *
 *     ‖b − (R A C) y‖∞ / (‖R A C‖∞ ‖y‖∞ + ‖b‖∞). */

#include "core/bounds.h"
#include "cpu/implementation.h"
#include "linalg/sparse_lu.h"
#include "linalg/system.h"

BSV_PICK_BY_TYPE(lapack, bsv_slogdet_lapack)
BSV_PICK_REAL_OR_COMPLEX(retry, bsv_slogdet_retry)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_slogdet_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    bsv_define_scalar_result(problem, "sign", problem->type);
    bsv_define_scalar_result(problem, "logabsdet", bsv_type_real(problem->type))->may_be_infinite =
        true;
    if (problem->options.tolerance == 0) /* sparse factors are checked without refinement too */
        problem->options.tolerance =
            30 * bsv_rounding_size(problem) * bsv_type_epsilon(problem->type);
    BSV_TRY(bsv_define_square_system(problem, error));
    bsv_define_work(problem, 1);
    return BSV_SUCCESS;
}

static bool prefers_sparse(const bsv_options *options, const bsv_sparse_facts *facts) {
    (void)options, (void)facts;
    return true;
}

static const bsv_method methods[] = {
    {"sparse", "KLU, or SuperLU for large sparse matrices", BSV_DEVICE_CPU, .is_sparse = true,
     .supernodes = BSV_SUPERNODAL_IF_LARGE, .cpu = retry},
    BSV_FRONTAL_METHOD,
    BSV_SPARSE_LU_METHOD,
    {"fused", "our own kernel, for dense matrices up to 32", BSV_DEVICE_GPU,
     .max_size = BSV_FUSED_MAX_SIZE},
    {"block", "our own kernels, a block of threads for each dense matrix", BSV_DEVICE_GPU,
     .max_size = BSV_BLOCK_MAX_SIZE},
    {"cusolver", "cuSOLVER and cuBLAS", BSV_DEVICE_GPU, .max_size = BSV_LARGEST_PACKED_SIZE},
    {"lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, .cpu = lapack},
    {0},
};

const bsv_operation bsv_slogdet_operation = {
    .name = "slogdet",
    .summary = "the sign of det A, and the logarithm of its magnitude",
    .examples = "  batchsolve slogdet in.h5 out.h5\n"
                "  batchsolve slogdet in.h5 out.h5 --assume spd --uplo lower\n",
    .own_options = (const char *const[]){"assume", "uplo", "rcond", "keep-ill-conditioned", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .factorization = BSV_SPARSE_LU,
    .prefers_sparse = prefers_sparse,
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = retry,
    .verifier = verifier,
};
