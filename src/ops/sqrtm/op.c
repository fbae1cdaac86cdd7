/* The operation sqrtm: its results, its options and its methods. It computes the principal square
 * root, the X with X² = A whose eigenvalues have no negative real part. */

#include "cpu/implementation.h"
#include "linalg/function.h"

BSV_PICK_REAL_OR_COMPLEX(wide, bsv_sqrtm_wide)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_sqrtm_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    return bsv_define_function(problem, stored, "root", batch, error);
}

static const bsv_method methods[] = {
    BSV_GPU_METHODS_OF_FUNCTION,
    {"lapack", "LAPACK in double precision, threaded over items", BSV_DEVICE_CPU, .cpu = wide},
    {0},
};

const bsv_operation bsv_sqrtm_operation = {
    .name = "sqrtm",
    .summary = "the principal square root of square matrices",
    .examples = "  batchsolve sqrtm in.h5 out.h5\n"
                "  batchsolve sqrtm in.h5 out.h5 --assume hermitian\n",
    .own_options = (const char *const[]){"assume", "uplo", "rows", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = wide,
    .verifier = verifier,
};
