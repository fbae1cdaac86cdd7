/* The operation expm: its results, its options and its methods. It computes exp A = Σ Aᵏ / k!. */

#include "cpu/implementation.h"
#include "linalg/function.h"

BSV_PICK_REAL_OR_COMPLEX(wide, bsv_expm_wide)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_expm_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    return bsv_define_function(problem, stored, "exponential", batch, error);
}

static const bsv_method methods[] = {
    {"fused", "our own kernels, for n up to 512", BSV_DEVICE_GPU, .max_size = BSV_CREW_MAX_SIZE,
     .shared_memory = bsv_block_eigh_shared_memory},
    {"taylor", "scaling and squaring in double precision, threaded over items", BSV_DEVICE_CPU,
     .cpu = wide},
    {0},
};

const bsv_operation bsv_expm_operation = {
    .name = "expm",
    .summary = "the exponential of square matrices",
    .examples = "  batchsolve expm in.h5 out.h5\n"
                "  batchsolve expm in.h5 out.h5 --scale -0.1j\n",
    .own_options = (const char *const[]){"rows", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .define = define,
    .methods = methods,
    .retry = wide,
    .verifier = verifier,
};
