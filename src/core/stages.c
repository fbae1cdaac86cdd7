#include "core/stages.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/kept_results.h"
#include "core/stage_values.h"
#include "core/summation.h"

bool bsv_will_build(const bsv_problem *problem) {
    const bsv_stage_options *asked = &problem->stages.asked;
    return asked->packed || asked->gram || bsv_scales_a(problem) || bsv_adds_to_a(problem) ||
           problem->operands[BSV_ROW_WEIGHTS].is_given || bsv_transposes_a(problem);
}

bool bsv_builds_complex(const bsv_problem *problem) {
    const bsv_stage_options *asked = &problem->stages.asked;
    bool is_complex = asked->scale.imaginary != 0 || asked->shift.imaginary != 0;
    for (const bsv_operand *each = &problem->operands[BSV_SCALE];
         each <= &problem->operands[BSV_OFFSET]; each++)
        is_complex |= each->is_given && bsv_type_is_complex(each->type);
    return is_complex;
}

bool bsv_needs_all_pairs(const bsv_problem *problem) {
    const bsv_stage_options *asked = &problem->stages.asked;
    return asked->project || problem->operands[BSV_PROJECT].is_given || asked->derivatives;
}

bool bsv_changes_shapes(const bsv_problem *problem) {
    const bsv_stage_options *asked = &problem->stages.asked;
    return asked->gram || bsv_needs_all_pairs(problem) || asked->rows || asked->diagonal ||
           asked->quadratic || asked->packed || asked->rss || problem->options.b_items ||
           bsv_mentions_sums(problem);
}

static bool asks_for_stages(const bsv_problem *problem) {
    return problem->stages.groups || bsv_will_build(problem) || bsv_changes_shapes(problem) ||
           (problem->options.subset.given && !problem->operation->solves_subsets);
}

/* Returns the options under which the method computes all that the stages need. The building stage
 * applies --uplo, because a complex scale or shift makes a Hermitian matrix a general one. */
static bsv_options solved_options(const bsv_problem *problem) {
    const bsv_stage_options *asked = &problem->stages.asked;
    bsv_options options = problem->options;
    options.values_only |= asked->histogram.count > 0;
    options.values_only &= !bsv_needs_all_pairs(problem);
    if (bsv_needs_all_pairs(problem) || !problem->operation->solves_subsets)
        options.subset = (bsv_range){0};
    if (bsv_will_build(problem) && options.assume < BSV_ASSUME_LOWER)
        options.uplo = BSV_UPLO_BOTH;
    if (bsv_transposes_a(problem) && options.assume >= BSV_ASSUME_LOWER)
        options.assume = options.assume == BSV_ASSUME_LOWER ? BSV_ASSUME_UPPER : BSV_ASSUME_LOWER;
    options.is_rounded |= asked->gram || bsv_scales_a(problem) || bsv_adds_to_a(problem);
    options.with_logdet = asked->quadratic && options.assume == BSV_ASSUME_SPD;
    return options;
}

/* Changes `*shape` from that of the stored triangles to that of their matrices. */
static bsv_code define_packed(bsv_problem *problem, bsv_shape *shape, bsv_error *error) {
    if (problem->options.uplo != BSV_UPLO_BOTH || problem->options.assume >= BSV_ASSUME_LOWER ||
        problem->stages.asked.gram)
        return BSV_FAIL(error, BSV_INVALID,
                        "--packed makes a whole Hermitian matrix, so it does not go with --uplo, "
                        "--gram or a triangular --assume");
    const int64_t length = shape->rank > 0 ? shape->dims[shape->rank - 1] : 0;
    const int64_t n = (int64_t)sqrt(2 * (double)length);
    if (n < 1 || n > INT32_MAX || n * (n + 1) / 2 != length || shape->rank == BSV_MAX_RANK)
        return BSV_FAIL(error, BSV_INVALID,
                        "found shape %s; --packed expects the n (n + 1) / 2 numbers of a triangle "
                        "in the last axis, such as 3, 6 or 10",
                        bsv_shape_text(shape).text);
    problem->stages.packed_size = shape->dims[shape->rank - 1] = n;
    shape->dims[shape->rank++] = n;
    return BSV_SUCCESS;
}

/* Changes `*shape` from that of the data X to that of their product. */
static bsv_code define_gram(const bsv_problem *problem, bsv_shape *shape, bsv_error *error) {
    if (problem->options.uplo != BSV_UPLO_BOTH || problem->options.assume >= BSV_ASSUME_LOWER)
        return BSV_FAIL(error, BSV_INVALID,
                        "--gram reads all of its data and makes a Hermitian matrix, so it does not "
                        "go with --uplo or with a triangular --assume");
    int64_t *last_two = shape->dims + bsv_max(shape->rank - 2, 0);
    if (shape->rank < 2 || bsv_min(last_two[0], last_two[1]) < 1 ||
        bsv_max(last_two[0], last_two[1]) > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "found shape %s; --gram expects data in the last two axes, (..., m, n) "
                        "with m and n from 1 to 2^31",
                        bsv_shape_text(shape).text);
    const bsv_operand x = bsv_matrix_operand(problem, shape);
    last_two[0] = last_two[1] = problem->stages.asked.gram == BSV_GRAM_ROWS ? x.rows : x.columns;
    return BSV_SUCCESS;
}

/* Returns the axes of one item of a stage's input. `project` may also be a single vector. */
static int item_rank_of(int input) {
    if (input == BSV_OFFSET || input == BSV_PROJECT)
        return 2;
    return input == BSV_ROW_WEIGHTS;
}

/* Sets the sizes and the batch axes of a stage's input, whose items have up to `item_rank` axes. */
static void define_input(bsv_operand *input, int item_rank, const bsv_shape *stored) {
    item_rank = (int)bsv_min(item_rank, stored->rank);
    bsv_shape item = bsv_shape_trailing(stored, item_rank);
    if (input->column_major)
        item = bsv_shape_reversed(&item);
    input->rows = item.rank > 0 ? item.dims[0] : 1;
    input->columns = item.rank > 1 ? item.dims[1] : 1;
    input->elements = bsv_mul(input->rows, input->columns);
    input->batch = bsv_shape_leading(stored, stored->rank - item_rank);
    input->is_shared = bsv_shape_count(&input->batch) == 1;
}

/* Broadcasts `*batch` with the batch axes of the arrays from which A is built. */
static bsv_code widen_batch(const bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                            bsv_error *error) {
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        if (problem->operands[i].is_given && bsv_goes_into_a(i) &&
            !bsv_shape_broadcast(batch, &problem->operands[i].batch))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s has shape %s, which does not broadcast against the batch's %s; "
                            "axes are matched from the last, and one of length 1 is shared",
                            bsv_stage_input_name(i), bsv_shape_text(&stored[i]).text,
                            bsv_shape_text(batch).text);
    /* The curvature has three axes of its own. */
    if (batch->rank + 3 > BSV_MAX_RANK || bsv_shape_count(batch) == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "a batch of shape %s has too many axes or items",
                        bsv_shape_text(batch).text);
    return BSV_SUCCESS;
}

static bsv_code define_solved(const bsv_problem *problem, const bsv_shape *shapes,
                              bsv_problem *solved, bsv_shape *batch, bsv_error *error) {
    *solved = (bsv_problem){problem->operation,      problem->type,
                            solved_options(problem), problem->pattern,
                            problem->analysis,       .operand_count = problem->operand_count};
    BSV_TRY(bsv_problem_define(solved, shapes, batch, error));
    return widen_batch(problem, shapes, batch, error);
}

/* b has A's batch axes first. If the building stage adds axes, b may have those too, or only the
 * axes of the stored A. Both readings are tried, and they must not differ. */
static bsv_code define_either_way(const bsv_problem *problem, bsv_shape *shapes,
                                  bsv_problem *solved, bsv_shape *batch, bsv_error *error) {
    const bsv_code code = define_solved(problem, shapes, solved, batch, error);
    int rank = 0;
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        if (bsv_goes_into_a(i))
            rank = (int)bsv_max(rank, problem->operands[i].batch.rank + 2);
    if (problem->operand_count < 2 || problem->options.b_items || shapes[0].rank < 2 ||
        rank <= shapes[0].rank || rank > BSV_MAX_RANK)
        return code;
    bsv_problem other;
    bsv_shape other_batch;
    bsv_error unused;
    shapes[0] = bsv_shape_padded(&shapes[0], rank);
    if (define_solved(problem, shapes, &other, &other_batch, &unused))
        return code;
    if (code == BSV_SUCCESS && other.operands[1].batch.rank != solved->operands[1].batch.rank)
        return BSV_FAIL(error, BSV_INVALID,
                        "b has shape %s, which could be vectors for the batch %s or matrices; give "
                        "--b-items vectors or matrices",
                        bsv_shape_text(&shapes[1]).text, bsv_shape_text(&other_batch).text);
    *solved = other;
    *batch = other_batch;
    return BSV_SUCCESS;
}

static bsv_code check_building(const bsv_problem *problem, const bsv_shape *stored,
                               bsv_error *error) {
    const bsv_stages *stages = &problem->stages;
    const int64_t m = stages->solved.rows, n = stages->solved.columns;
    const bsv_operand *offset = &problem->operands[BSV_OFFSET];
    if (offset->is_given &&
        (stored[BSV_OFFSET].rank < 2 || offset->rows != m || offset->columns != n))
        return BSV_FAIL(error, BSV_INVALID,
                        "offset has shape %s, and A is %" PRId64 " x %" PRId64
                        "; expected matrices of that size in its last two axes",
                        bsv_shape_text(&stored[BSV_OFFSET]).text, m, n);
    if ((stages->asked.shift.is_number || problem->operands[BSV_SHIFT].is_given) && m != n)
        return BSV_FAIL(error, BSV_INVALID,
                        "--shift adds to the diagonal of a square matrix, and A is %" PRId64
                        " x %" PRId64,
                        m, n);
    const bsv_operand *weights = &problem->operands[BSV_ROW_WEIGHTS];
    if (weights->is_given && (stored[BSV_ROW_WEIGHTS].rank < 1 || weights->rows != m ||
                              bsv_type_is_complex(weights->type)))
        return BSV_FAIL(error, BSV_INVALID,
                        "row-weights is %s of shape %s, and A has shape %s; expected %" PRId64
                        " real numbers in its last axis",
                        bsv_type_name(weights->type), bsv_shape_text(&stored[BSV_ROW_WEIGHTS]).text,
                        bsv_shape_text(&stored[0]).text, m);
    if (stages->asked.adjoint && stages->asked.transpose)
        return BSV_FAIL(error, BSV_INVALID, "give only one of --adjoint and --transpose");
    if (stages->asked.shift.imaginary != 0 && bsv_must_be_hermitian(problem))
        return BSV_FAIL(error, BSV_INVALID,
                        "the matrices must be Hermitian, and a complex --shift makes them not so");
    if (bsv_builds_complex(problem) && !bsv_type_is_complex(problem->type))
        return BSV_FAIL(error, BSV_INVALID,
                        "scale, shift or offset is complex, so A must have a complex type too");
    return BSV_SUCCESS;
}

static bool broadcasts_to(const bsv_shape *own, const bsv_shape *batch) {
    bsv_shape both = *batch;
    return bsv_shape_broadcast(&both, own) && bsv_shape_equal(&both, batch);
}

/* Sizes are pairs of rows and columns if they have one axis more than the batch, or than A's. */
static bsv_code define_grouping(bsv_problem *problem, const bsv_shape *stored,
                                const bsv_shape *batch, bsv_error *error) {
    for (int i = BSV_MASK; i <= BSV_SIZES; i++)
        if (problem->operands[i].is_given && bsv_type_is_complex(problem->operands[i].type))
            return BSV_FAIL(error, BSV_INVALID, "%s is complex; expected real numbers",
                            bsv_stage_input_name(i));
    const bsv_shape *shape = &stored[BSV_SIZES];
    if (!bsv_has_padding(problem) || shape->rank < 1 || shape->dims[shape->rank - 1] != 2)
        return BSV_SUCCESS;
    const bsv_shape *of_a = &problem->operands[0].batch;
    const bsv_shape leading = bsv_shape_leading(shape, shape->rank - 1);
    const bool are_known = problem->stages.has_size_pairs || leading.rank == batch->rank;
    if (!are_known && !(leading.rank == of_a->rank && broadcasts_to(&leading, of_a)))
        return BSV_SUCCESS;
    if (!are_known && broadcasts_to(shape, batch))
        return BSV_FAIL(error, BSV_INVALID,
                        "sizes has shape %s, which could be a size for each item of the batch %s, "
                        "or rows and columns for each matrix of A; store pairs of rows and columns "
                        "after all %d axes of the batch",
                        bsv_shape_text(shape).text, bsv_shape_text(batch).text, batch->rank);
    define_input(&problem->operands[BSV_SIZES], 1, shape);
    return BSV_SUCCESS;
}

/* The arrays of the other stages broadcast to the batch, but add nothing to it. */
static bsv_code check_later_inputs(const bsv_problem *problem, const bsv_shape *stored,
                                   const bsv_shape *batch, bsv_error *error) {
    for (int i = BSV_PROJECT; i < BSV_MAX_INPUTS; i++) {
        if (problem->operands[i].is_given && !broadcasts_to(&problem->operands[i].batch, batch))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s has shape %s, which does not broadcast to the batch's %s; axes are "
                            "matched from the last, and one of length 1 is shared%s",
                            bsv_stage_input_name(i), bsv_shape_text(&stored[i]).text,
                            bsv_shape_text(batch).text,
                            i == BSV_SIZES ? "; pairs of rows and columns follow all those axes"
                                           : "");
    }
    const bsv_operand *vectors = &problem->operands[BSV_PROJECT];
    const int64_t n = problem->stages.solved.rows;
    if (vectors->is_given &&
        (vectors->rows != n || vectors->columns < 1 || vectors->columns > INT32_MAX))
        return BSV_FAIL(error, BSV_INVALID,
                        "project has shape %s, and A is %" PRId64 " x %" PRId64
                        "; expected matrices with %" PRId64 " rows, and a column for each vector",
                        bsv_shape_text(&stored[BSV_PROJECT]).text, n, n, n);
    return BSV_SUCCESS;
}

/* Makes `problem` stand for `solved`, but with A as it is `stored`, and no results yet. */
static void adopt(bsv_problem *problem, const bsv_problem *solved, const bsv_shape *stored,
                  const bsv_shape *batch) {
    bsv_stages *stages = &problem->stages;
    stages->solved.options = solved->options;
    stages->solved.rows = solved->operands[0].rows;
    stages->solved.columns = solved->operands[0].columns;
    stages->solved.result_count = solved->result_count;
    stages->solved.rcond_result = solved->rcond_result;
    stages->solved.rank_result = solved->rank_result;
    memcpy(stages->solved.results, solved->results, sizeof stages->solved.results);
    stages->builds = bsv_will_build(problem);
    stages->inverts_a = bsv_inverted_operand(solved) == 0;

    const bsv_options asked = problem->options;
    problem->options = solved->options;
    problem->options.values_only = asked.values_only;
    problem->options.uplo = asked.uplo;
    problem->options.assume = asked.assume;
    if (!solved->options.subset.given && asked.subset.given)
        problem->options.subset = asked.subset;

    problem->operand_count = solved->operand_count;
    memcpy(problem->operands, solved->operands, BSV_MAX_OPERANDS * sizeof *solved->operands);
    problem->operands[0] = bsv_matrix_operand(problem, stored);
    if (problem->pattern)
        problem->operands[0].elements = problem->pattern->count;
    if (stages->asked.packed)
        problem->operands[0].elements = stages->packed_size * (stages->packed_size + 1) / 2;
    for (bsv_operand *each = problem->operands; each < problem->operands + problem->operand_count;
         each++)
        each->is_shared = bsv_shape_count(&each->batch) == 1 && bsv_shape_count(batch) > 1;
    problem->flops = solved->flops;
    if (stages->asked.gram)
        problem->flops += 4 * (double)problem->operands[0].elements * (double)stages->solved.rows;
}

bsv_code bsv_staged_problem_define(bsv_problem *problem, const bsv_shape *stored, bsv_shape *batch,
                                   bsv_error *error) {
    problem->stages.groups = problem->operands[BSV_MASK].is_given || bsv_has_padding(problem);
    problem->stages.given_options = problem->options;
    if (!asks_for_stages(problem))
        return bsv_problem_define(problem, stored, batch, error);
    bsv_shape shapes[BSV_MAX_INPUTS];
    memcpy(shapes, stored, sizeof shapes);
    if (problem->stages.asked.packed)
        BSV_TRY(define_packed(problem, &shapes[0], error));
    const bsv_shape of_source = shapes[0];
    if (problem->stages.asked.gram)
        BSV_TRY(define_gram(problem, &shapes[0], error));
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        if (problem->operands[i].is_given)
            define_input(&problem->operands[i], item_rank_of(i), &stored[i]);
    bsv_problem solved;
    BSV_TRY(define_either_way(problem, shapes, &solved, batch, error));
    adopt(problem, &solved, &of_source, batch);
    BSV_TRY(check_building(problem, stored, error));
    BSV_TRY(define_grouping(problem, stored, batch, error));
    BSV_TRY(check_later_inputs(problem, stored, batch, error));
    BSV_TRY(bsv_define_kept_results(problem, error));
    return bsv_define_summation(problem, batch, error);
}
