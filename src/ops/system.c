#include "ops/system.h"

#include <inttypes.h>
#include <math.h>

#include "ops/doubt.h"

static bsv_code refuse_right_side(const bsv_problem *problem, const bsv_shape *stored,
                                  bsv_error *error) {
    const bsv_shape *batch = &problem->operands[0].batch;
    const int64_t m = problem->operands[0].rows;
    bsv_text axes = {""}, matrix = {""};
    for (int axis = 0; axis < batch->rank; axis++)
        bsv_append(axes.text, sizeof axes.text, "%" PRId64 ", ", batch->dims[axis]);
    if (problem->options.column_major)
        bsv_append(matrix.text, sizeof matrix.text, "k, %" PRId64, m);
    else
        bsv_append(matrix.text, sizeof matrix.text, "%" PRId64 ", k", m);
    bsv_error_set(error, BSV_INVALID,
                  "A has shape %s and b has shape %s; b may be (%" PRId64 ",), ",
                  bsv_shape_text(&stored[0]).text, bsv_shape_text(&stored[1]).text, m);
    if (batch->rank == 0)
        bsv_append(error->message, sizeof error->message, "(%s) or (count, %s)", matrix.text,
                   matrix.text);
    else
        bsv_append(error->message, sizeof error->message,
                   "(%s%" PRId64 ") or (%s%s), and a batch axis of length 1 is shared", axes.text,
                   m, axes.text, matrix.text);
    return BSV_INVALID;
}

/* Reads b with A's batch axes first, and adds the result x. */
static bsv_code define_system(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                              bsv_error *error) {
    const bsv_operand *a = &problem->operands[0];
    bsv_operand *b = &problem->operands[1];
    const int rank = stored[1].rank;
    const bool is_vector = rank == 1 || rank == a->batch.rank + 1;
    if (is_vector)
        *b = (bsv_operand){.rows = stored[1].dims[rank - 1],
                           .columns = 1,
                           .elements = stored[1].dims[rank - 1],
                           .batch = bsv_shape_leading(&stored[1], rank - 1)};
    else if (rank == a->batch.rank + 2 || (a->batch.rank == 0 && rank == 3))
        *b = bsv_matrix_operand(problem, &stored[1]);
    if (b->rows != a->rows || b->columns < 1 || b->columns > INT32_MAX ||
        !bsv_broadcast(&a->batch, &b->batch, batch))
        return refuse_right_side(problem, stored, error);
    if (is_vector)
        bsv_define_vector_result(problem, "x", problem->type, a->columns);
    else
        bsv_define_matrix_result(problem, "x", a->columns, b->columns);
    return BSV_SUCCESS;
}

/* The rounding in a row's residual grows with the number of its entries. */
static double sparse_epsilons(const bsv_pattern *pattern) {
    int64_t longest = 0;
    for (int32_t i = 0; i < pattern->rows; i++)
        longest = bsv_max(longest, pattern->row_start[i + 1] - pattern->row_start[i]);
    return (double)bsv_max(BSV_SPARSE_EPSILONS, longest);
}

double bsv_sparse_componentwise_limit(const bsv_problem *problem) {
    return fmin(problem->options.tolerance, BSV_SPARSE_EPSILONS * bsv_type_epsilon(problem->type));
}

/* NumPy's max(m, n)·eps allows for the rounding of an SVD. In single precision that would drop
 * values of a tall fit that its data determine. Those are solved again in double precision, so
 * there the cut-off need only allow for the rounding of the data. */
static double default_cutoff(const bsv_problem *problem) {
    enum { MOST_SINGLE_EPSILONS = 8 };
    const double size = bsv_rounding_size(problem);
    return bsv_type_epsilon(problem->type) *
           (bsv_type_is_double(problem->type) ? size : fmin(size, MOST_SINGLE_EPSILONS));
}

/* What solve and inv share, once their first result is defined. */
static bsv_code define_square_system(bsv_problem *problem, bsv_error *error) {
    bsv_options *options = &problem->options;
    if (options->uplo != BSV_UPLO_BOTH && options->assume >= BSV_ASSUME_LOWER)
        return BSV_FAIL(
            error, BSV_INVALID,
            "--uplo is for Hermitian matrices, and --assume %s reads only its triangle already",
            bsv_assumption_names[options->assume]);
    if (options->tolerance == 0 && problem->pattern)
        options->tolerance = sparse_epsilons(problem->pattern) * bsv_type_epsilon(problem->type);
    bsv_define_work(problem, problem->operand_count > 1 ? 1 : 5);
    return bsv_define_condition(problem, error);
}

static bsv_code define_solve(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                             bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    BSV_TRY(define_system(problem, stored, batch, error));
    return define_square_system(problem, error);
}

static bsv_code define_inv(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                           bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    bsv_define_matrix_result(problem, "inverse", problem->operands[0].rows,
                             problem->operands[0].rows);
    return define_square_system(problem, error);
}

static bsv_code define_lstsq(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                             bsv_error *error) {
    BSV_TRY(bsv_define_matrices(problem, stored, batch, error));
    BSV_TRY(define_system(problem, stored, batch, error));
    problem->results[problem->result_count++] = (bsv_result){"rank", .is_integer = true};
    bsv_define_work(problem, 20);
    bsv_options *options = &problem->options;
    const double rounding = bsv_type_epsilon(problem->type) * bsv_rounding_size(problem);
    if (options->tolerance == 0) /* dropping singular values changes A by as much as they are */
        options->tolerance = 30 * rounding + options->rcond;
    if (options->rcond == 0)
        options->rcond = default_cutoff(problem);
    options->scales_for_rank = options->rcond == default_cutoff(problem);
    return BSV_SUCCESS;
}

const bsv_operation bsv_solve_operation = {
    .name = "solve",
    .summary = "A x = b, for square matrices, dense or sparse",
    .examples = "  batchsolve solve in.h5 out.h5\n"
                "  mpirun -n 4 batchsolve solve in.h5 out.h5 --a /K --b loads.h5:/f --uplo lower\n"
                "  batchsolve solve in.h5 out.h5 --assume spd --dry-run\n",
    .own_options =
        (const char *const[]){"b", "assume", "uplo", "rcond", "keep-ill-conditioned", NULL},
    .operand_count = 2,
    .operand_names = {"A", "b"},
    .needs_square = true,
    .factorization = BSV_SPARSE_LU,
    .inverted = "A",
    .define = define_solve,
};

const bsv_operation bsv_lstsq_operation = {
    .name = "lstsq",
    .summary = "least squares, of minimum norm, for dense or sparse matrices",
    .examples = "  batchsolve lstsq in.h5 out.h5\n"
                "  batchsolve lstsq in.h5 out.h5 --b /measured --rcond 1e-8\n",
    .own_options = (const char *const[]){"b", "rcond", NULL},
    .operand_count = 2,
    .operand_names = {"A", "b"},
    .factorization = BSV_SPARSE_QR,
    .inverted = "A",
    .define = define_lstsq,
};

const bsv_operation bsv_inv_operation = {
    .name = "inv",
    .summary = "the inverse of square matrices",
    .examples = "  batchsolve inv in.h5 out.h5\n"
                "  batchsolve inv in.h5 out.h5 --assume spd --uplo lower\n",
    .own_options = (const char *const[]){"assume", "uplo", "rcond", "keep-ill-conditioned", NULL},
    .operand_count = 1,
    .operand_names = {"A"},
    .needs_square = true,
    .inverted = "A",
    .define = define_inv,
};
