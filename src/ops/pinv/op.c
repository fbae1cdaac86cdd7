/* The operation pinv: its results, its options and its methods. It computes the Moore–Penrose
 * inverse A⁺, with the rank that lstsq finds. */

#include <math.h>

#include "cpu/implementation.h"
#include "linalg/system.h"

BSV_PICK_REAL_OR_COMPLEX(wide, bsv_pinv_wide)
BSV_PICK_REAL_OR_COMPLEX(verifier, bsv_pinv_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const bsv_operand *a = &problem->operands[0];
    bsv_define_matrix_result(problem, "pseudoinverse", a->columns, a->rows)->has_rows = true;
    bsv_define_rank(problem, sqrt((double)bsv_min(a->rows, a->columns)));
    return BSV_SUCCESS;
}

static const bsv_method methods[] = {
    {"fused", "our own kernel, for min(m, n) up to 512", BSV_DEVICE_GPU,
     .why_not = bsv_why_not_one_crew},
    {"lapack", "LAPACK in double precision, threaded over items", BSV_DEVICE_CPU, .cpu = wide},
    {0},
};

const bsv_operation bsv_pinv_operation = {
    .name = "pinv",
    .summary = "the pseudoinverse, and the rank",
    .examples = "  batchsolve pinv in.h5 out.h5\n"
                "  batchsolve pinv in.h5 out.h5 --rcond 1e-6\n",
    .own_options = (const char *const[]){"rcond", "rows", NULL},
    .operands = {{"A", .option = "a"}},
    .inverted = "A",
    .define = define,
    .methods = methods,
    .retry = wide,
    .verifier = verifier,
};
