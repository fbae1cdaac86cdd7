/* The operation powm: its results, its options and its methods. It computes Aᵖ = V Λᵖ Vᴴ for a
 * Hermitian positive semidefinite A. */

#include "cpu/implementation.h"
#include "linalg/function.h"

BSV_PICK_REAL_OR_COMPLEX(wide, bsv_powm_wide)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_powm_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    if (problem->options.power == 0)
        return BSV_FAIL(error, BSV_INVALID, "powm needs --power P, such as --power -0.5");
    return bsv_define_function(problem, stored, "power", batch, error);
}

static const bsv_method methods[] = {
    BSV_GPU_METHODS_OF_FUNCTION,
    {"lapack", "LAPACK in double precision, threaded over items", BSV_DEVICE_CPU, .cpu = wide},
    {0},
};

const bsv_operation bsv_powm_operation = {
    .name = "powm",
    .summary = "a power of Hermitian positive semidefinite matrices",
    .examples = "  batchsolve powm in.h5 out.h5 --power -0.5\n"
                "  batchsolve powm in.h5 out.h5 --power 0.25 --uplo lower\n",
    .own_options = (const char *const[]){"power", "uplo", "rows", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .is_hermitian = true,
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = wide,
    .verifier = verifier,
};
