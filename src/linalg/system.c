#include "linalg/system.h"

#include <inttypes.h>
#include <math.h>

#include "core/retry_limits.h"
#include "sparse/supernodal.h"

/* Fails with a message that lists the shapes that b may have. */
static bsv_code refuse_rhs(const bsv_problem *problem, const bsv_shape *stored, bsv_error *error) {
    const bsv_shape *batch = &problem->operands[0].batch;
    const int64_t m = problem->operands[0].rows;
    if (problem->options.b_items)
        return BSV_FAIL(error, BSV_INVALID,
                        "A has shape %s and b has shape %s; with --b-items %s, an item of b must "
                        "have %" PRId64 " rows, and its other axes must broadcast against %s",
                        bsv_shape_text(&stored[0]).text, bsv_shape_text(&stored[1]).text,
                        bsv_b_items_names[problem->options.b_items], m, bsv_shape_text(batch).text);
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
    bsv_append(error->message, sizeof error->message,
               "; for other batch axes, give --b-items vectors or matrices");
    return BSV_INVALID;
}

bsv_code bsv_define_system(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                           bsv_error *error) {
    const bsv_operand *a = &problem->operands[0];
    bsv_operand *b = &problem->operands[1];
    const int rank = stored[1].rank;
    const bsv_b_items said = problem->options.b_items;
    const bool is_vector =
        said ? said == BSV_B_VECTORS && rank > 0 : rank == 1 || rank == a->batch.rank + 1;
    const bool is_matrix =
        said ? rank > 1 : rank == a->batch.rank + 2 || (a->batch.rank == 0 && rank == 3);
    if (is_vector)
        *b = (bsv_operand){.rows = stored[1].dims[rank - 1],
                           .columns = 1,
                           .elements = stored[1].dims[rank - 1],
                           .batch = bsv_shape_leading(&stored[1], rank - 1)};
    else if (is_matrix)
        *b = bsv_matrix_operand(problem, &stored[1]);
    if (b->rows != a->rows || b->columns < 1 || b->columns > INT32_MAX ||
        !(said ? bsv_shape_broadcast(batch, &b->batch)
               : bsv_broadcast(&a->batch, &b->batch, batch)) ||
        batch->rank + 2 > BSV_MAX_RANK)
        return refuse_rhs(problem, stored, error);
    if (is_vector)
        bsv_define_vector_result(problem, "x", problem->type, a->columns)->has_rows = true;
    else
        bsv_define_matrix_result(problem, "x", a->columns, b->columns)->has_rows = true;
    return BSV_SUCCESS;
}

bsv_code bsv_define_square_system(bsv_problem *problem, bsv_error *error) {
    bsv_options *options = &problem->options;
    if (options->assume == BSV_ASSUME_HERMITIAN)
        return BSV_FAIL(error, BSV_INVALID,
                        "--assume of %s expects one of: general, spd, lower, upper",
                        problem->operation->name);
    if (options->uplo != BSV_UPLO_BOTH && options->assume >= BSV_ASSUME_LOWER)
        return BSV_FAIL(
            error, BSV_INVALID,
            "--uplo is for Hermitian matrices, and --assume %s reads only its triangle already",
            bsv_assumption_names[options->assume]);
    if (options->tolerance == 0 && problem->pattern)
        options->tolerance =
            bsv_sparse_epsilons(problem->pattern) * bsv_type_epsilon(problem->type);
    bsv_define_work(problem, problem->operand_count > 1 ? 1 : 5);
    return bsv_define_condition(problem, error);
}

/* The default share of the largest singular value up to which a singular value counts as zero.
 * NumPy's max(m, n)·eps allows for the rounding of an SVD. In single precision, that would drop
 * singular values of a tall matrix that its data do determine. Such ill-conditioned items are
 * solved again in double precision, so in single precision the cut-off need only allow for the
 * rounding of the data. */
static double default_cutoff(const bsv_problem *problem) {
    enum { MOST_SINGLE_EPSILONS = 8 };
    const double size = bsv_rounding_size(problem);
    return bsv_type_epsilon(problem->type) *
           (bsv_type_is_double(problem->type) ? size : fmin(size, MOST_SINGLE_EPSILONS));
}

void bsv_define_rank(bsv_problem *problem, double dropped_norm) {
    problem->rank_result = problem->result_count;
    bsv_define_scalar_result(problem, "rank", BSV_INT32)->is_extra = true;
    bsv_define_work(problem, 20);
    bsv_options *options = &problem->options;
    const double rounding = bsv_type_epsilon(problem->type) * bsv_rounding_size(problem);
    /* Dropping singular values changes A by their size, so the tolerance includes --rcond. */
    if (options->tolerance == 0)
        options->tolerance = 30 * rounding + dropped_norm * options->rcond;
    if (options->rcond == 0)
        options->rcond = default_cutoff(problem);
    options->scales_for_rank = options->rcond == default_cutoff(problem);
}

const char *bsv_why_not_shared(const bsv_problem *problem) {
    return problem->operands[0].is_shared ? "needs a matrix for each item" : NULL;
}

const char *bsv_why_not_gpu_sparse_qr(const bsv_problem *problem) {
    if (!BSV_WITH_CSRQR)
        return "needs cuSOLVER's csrqrsvBatched, which this build lacks";
    const bsv_operand *a = &problem->operands[0];
    return a->rows < a->columns ? "needs at least as many rows as columns" : NULL;
}

int64_t bsv_sparse_qr_bytes(const bsv_problem *problem, int64_t matrices) {
    return bsv_mul(bsv_mul((int64_t)problem->analysis->qr_entries, matrices),
                   bsv_type_size(problem->type));
}

bsv_code bsv_analyze_for_qr(bsv_analysis *analysis, const bsv_analysis_input *input,
                            bsv_error *error) {
    (void)input;
    return bsv_analyze_qr(analysis, error);
}

bsv_code bsv_analyze_for_supernodes(bsv_analysis *analysis, const bsv_analysis_input *input,
                                    bsv_error *error) {
    (void)input;
    BSV_TRY(bsv_analyze_supernodes(analysis, error));
    return bsv_supernodal_check_size(analysis, error);
}

const char *bsv_why_not_plain_lu(const bsv_problem *problem) {
    if (problem->options.assume != BSV_ASSUME_GENERAL || problem->options.uplo != BSV_UPLO_BOTH)
        return "takes no --assume or --uplo";
    return bsv_why_not_shared(problem);
}
