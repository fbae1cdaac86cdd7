/* The operation logm: its results, its options and its methods. It computes the principal
 * logarithm, the X with exp X = A whose eigenvalues have imaginary parts in (−π, π]. */

#include "cpu/implementation.h"
#include "linalg/function.h"

BSV_PICK_REAL_OR_COMPLEX(wide, bsv_logm_wide)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_logm_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    return bsv_define_function(problem, stored, "logarithm", batch, error);
}

static const bsv_method methods[] = {
    BSV_GPU_METHODS_OF_FUNCTION,
    {"lapack", "LAPACK in double precision, threaded over items", BSV_DEVICE_CPU, .cpu = wide},
    {0},
};

const bsv_operation bsv_logm_operation = {
    .name = "logm",
    .summary = "the principal logarithm of square matrices",
    .examples = "  batchsolve logm in.h5 out.h5\n"
                "  batchsolve logm in.h5 out.h5 --assume hermitian\n",
    .own_options = (const char *const[]){"assume", "uplo", "rows", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = wide,
    .verifier = verifier,
};
