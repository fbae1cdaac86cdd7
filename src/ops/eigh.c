/* A v = λ v for Hermitian A. */
#include "ops/eigh.h"

#include <inttypes.h>

static bsv_code define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                       bsv_error *error) {
    BSV_TRY(bsv_define_square_matrices(problem, stored, batch, error));
    const int64_t n = problem->operands[0].rows;
    bsv_range *subset = &problem->options.subset;
    if (!bsv_range_resolve(subset, n) || subset->start == subset->stop)
        return BSV_FAIL(error, BSV_INVALID,
                        "each matrix has %" PRId64 " eigenvalue%s; --subset LO:HI expects "
                        "0 <= LO < HI <= %" PRId64,
                        n, bsv_plural(n), n);
    const int64_t k = subset->stop - subset->start;
    bsv_define_vector_result(problem, "eigenvalues", bsv_type_real(problem->type), k);
    if (!problem->options.values_only)
        bsv_define_matrix_result(problem, "eigenvectors", n, k);

    const double size = (double)n, per_cube = problem->options.values_only ? 2 : 10;
    problem->flops = (bsv_type_is_complex(problem->type) ? 3 : 1) * per_cube * size * size * size +
                     500 * size * size;
    return BSV_SUCCESS;
}

static const char *const own_options[] = {"values-only", "subset", "uplo", "phase", NULL};

const bsv_operation bsv_eigh = {
    .name = "eigh",
    .summary = "eigenvalues and eigenvectors of Hermitian or real symmetric matrices",
    .examples = "  batchsolve eigh in.h5 out.h5\n"
                "  mpirun -n 4 batchsolve eigh in.h5 out.h5 --a /hamiltonian --subset 0:4\n"
                "  batchsolve eigh in.h5 bands.h5 --values-only --precision single --json\n",
    .own_options = own_options,
    .operand_count = 1,
    .operand_names = {"A"},
    .define = define,
};
