/* The operation eig: its results, its options and its methods. It finds A v = λ v for a general
 * square A. */

#include "cpu/implementation.h"

BSV_PICK_COMPLEX(wide, bsv_eig_wide)
BSV_PICK_COMPLEX(verifier, bsv_eig_verifier)

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    const int64_t n = problem->operands[0].rows;
    const bsv_options *options = &problem->options;
    const bsv_type type = bsv_type_of(true, bsv_type_is_double(problem->type));
    bsv_define_vector_result(problem, "eigenvalues", type, n)->role = BSV_VALUES;
    bsv_define_work(problem, options->values_only ? 30 : 80);
    if (options->values_only)
        return BSV_SUCCESS;
    bsv_result *vectors = bsv_define_matrix_result(problem, "eigenvectors", n, n);
    vectors->type = type;
    vectors->role = BSV_VECTORS_IN_COLUMNS;
    vectors->has_rows = true;
    if (options->no_check || options->without_rcond)
        return BSV_SUCCESS;
    problem->rcond_result = problem->result_count;
    bsv_define_scalar_result(problem, "rcond", bsv_type_real(type))->is_extra = true;
    return BSV_SUCCESS;
}

static const bsv_method methods[] = {
    {"fused", "our own kernel, for n up to 512", BSV_DEVICE_GPU, .max_size = BSV_CREW_MAX_SIZE},
    {"lapack", "LAPACK in double precision, threaded over items", BSV_DEVICE_CPU, .cpu = wide},
    {0},
};

const bsv_operation bsv_eig_operation = {
    .name = "eig",
    .summary = "eigenvalues and eigenvectors of general matrices",
    .examples = "  batchsolve eig in.h5 out.h5\n"
                "  batchsolve eig in.h5 out.h5 --values-only --subset 0:1\n",
    .own_options = (const char *const[]){"values-only", "sort", "subset", "phase", "rows", NULL},
    .operands = {{"A", .option = "a"}},
    .needs_square = true,
    .define = define,
    .methods = methods,
    .retry = wide,
    .verifier = verifier,
};
