#include "core/groups.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/stages.h"

/* Returns one of the real numbers of an item of the mask or of the sizes. */
static double number_of(const bsv_problem *problem, const bsv_batch *batch, int input, int64_t item,
                        int64_t index) {
    const bsv_operand *own = &problem->operands[input];
    const int64_t at = (own->is_shared ? 0 : item * own->elements) + index;
    const void *numbers = batch->operands[input];
    switch (own->type) {
    case BSV_UINT8:
        return ((const uint8_t *)numbers)[at];
    case BSV_INT32:
        return ((const int32_t *)numbers)[at];
    case BSV_INT64:
        return (double)((const int64_t *)numbers)[at];
    case BSV_FLOAT32:
        return ((const float *)numbers)[at];
    default:
        return ((const double *)numbers)[at];
    }
}

bool bsv_is_masked(const bsv_problem *problem, const bsv_batch *batch, int64_t item) {
    return problem->operands[BSV_MASK].is_given &&
           !(fabs(number_of(problem, batch, BSV_MASK, item, 0)) > 0);
}

/* The loop has no branch on the mask, which a processor could not predict. */
__attribute__((flatten)) int64_t
bsv_list_unmasked(const bsv_problem *problem, const bsv_batch *batch, int32_t *restrict items) {
    int64_t count = 0;
    for (int32_t item = 0; item < batch->count; item++) {
        items[count] = item;
        count += !bsv_is_masked(problem, batch, item);
    }
    return count;
}

static double stated_size(const bsv_problem *problem, const bsv_batch *batch, int64_t item,
                          bool of_columns) {
    return number_of(problem, batch, BSV_SIZES, item,
                     of_columns && problem->operands[BSV_SIZES].elements == 2);
}

static bool is_count(double number, int64_t most) {
    return number >= 1 && number <= (double)most && number == (double)(int64_t)number;
}

bsv_matrix_size bsv_size_of_item(const bsv_problem *problem, const bsv_batch *batch, int64_t item) {
    const bsv_operand *a = &problem->operands[0];
    if (!bsv_has_padding(problem))
        return (bsv_matrix_size){a->rows, a->columns};
    const double rows = stated_size(problem, batch, item, false),
                 columns = stated_size(problem, batch, item, true);
    if (!is_count(rows, a->rows) || !is_count(columns, a->columns))
        return (bsv_matrix_size){0};
    return (bsv_matrix_size){(int64_t)rows, (int64_t)columns};
}

__attribute__((flatten)) bool bsv_list_sizes(const bsv_problem *problem, const bsv_batch *batch,
                                             const int32_t *items, int64_t count,
                                             int32_t *restrict rows, int32_t *restrict columns) {
    bool are_square = true;
    for (const int32_t *item = items; item < items + count; item++) {
        const bsv_matrix_size size = bsv_size_of_item(problem, batch, *item);
        rows[*item] = (int32_t)size.rows;
        columns[*item] = (int32_t)size.columns;
        are_square &= size.rows == size.columns;
    }
    return are_square;
}

bsv_matrix_size bsv_built_size(const bsv_problem *problem, bsv_matrix_size stored) {
    const bsv_gram gram = problem->stages.asked.gram;
    const int64_t n = gram == BSV_GRAM_ROWS ? stored.rows : stored.columns;
    return gram ? (bsv_matrix_size){n, n} : stored;
}

/* Returns the shape of two matrices as they are stored. */
static bsv_shape two_of(int64_t rows, int64_t columns, bool column_major) {
    return (bsv_shape){3, {2, column_major ? columns : rows, column_major ? rows : columns}};
}

/* Returns the shape that two items of an input have if their block of A has the size `stored`. */
static bsv_shape shape_in_group(const bsv_problem *problem, int input, bsv_matrix_size stored) {
    const bsv_operand *own = &problem->operands[input];
    const bool by_columns = own->is_given ? own->column_major : problem->options.column_major;
    const bsv_matrix_size built = bsv_built_size(problem, stored);
    if (input == 0 && problem->stages.asked.packed)
        return (bsv_shape){2, {2, stored.rows * (stored.rows + 1) / 2}};
    if (input == 0)
        return two_of(stored.rows, stored.columns, by_columns);
    const bool is_rhs = bsv_is_rhs(problem->operation, input);
    if (input == BSV_ROW_WEIGHTS || (is_rhs && problem->stages.solved.results[0].shape.rank == 1))
        return (bsv_shape){2, {2, built.rows}};
    if (input == BSV_PROJECT || is_rhs)
        return two_of(built.rows, own->columns, by_columns);
    if (input == BSV_OFFSET || !own->is_given)
        return two_of(built.rows, built.columns, by_columns);
    return (bsv_shape){1, {2}};
}

static void drop_grouping(bsv_problem *problem) {
    problem->operands[BSV_MASK] = problem->operands[BSV_SIZES] = (bsv_operand){0};
    problem->stages.groups = false;
}

static bsv_code define_sized(const bsv_problem *problem, bsv_matrix_size size, bsv_problem *group,
                             bsv_error *error) {
    const bsv_stages *stages = &problem->stages;
    if (stages->asked.packed && size.rows != size.columns)
        return BSV_FAIL(error, BSV_INVALID, "--packed is for square matrices");
    *group = (bsv_problem){problem->operation, problem->type, stages->given_options,
                           .operand_count = problem->operand_count,
                           .stages = {stages->asked, stages->rows, .row_count = stages->row_count}};
    memcpy(group->operands + BSV_FIRST_STAGE_INPUT, problem->operands + BSV_FIRST_STAGE_INPUT,
           (BSV_MAX_INPUTS - BSV_FIRST_STAGE_INPUT) * sizeof *group->operands);
    drop_grouping(group);
    /* A group has one batch axis. */
    bsv_stage_options *asked = &group->stages.asked;
    asked->mean_over = asked->mean_over ? "all" : NULL;
    asked->sum_over = asked->sum_over ? "all" : NULL;
    group->options.b_items = BSV_B_FOLLOWS_A;
    bsv_shape shapes[BSV_MAX_INPUTS] = {{0}}, batch;
    for (BSV_EACH_INPUT(i, group))
        shapes[i] = shape_in_group(problem, i, size);
    BSV_TRY(bsv_staged_problem_define(group, shapes, &batch, error));
    for (BSV_EACH_INPUT(i, group))
        group->operands[i].is_shared = problem->operands[i].is_shared;
    if (stages->asked.packed) { /* the group takes the list of the whole triangle */
        group->operands[0].elements = problem->operands[0].elements;
        group->stages.packed_size = stages->packed_size;
    }
    for (int i = 0; i < problem->result_count; i++)
        if (strcmp(group->results[i].name, problem->results[i].name) != 0)
            return BSV_FAIL(error, BSV_INVALID, "it would have %s, where the batch has %s",
                            group->results[i].name, problem->results[i].name);
    return BSV_SUCCESS;
}

bsv_code bsv_define_group(const bsv_problem *problem, const bsv_batch *batch, int64_t item,
                          bsv_problem *group, bsv_error *error) {
    if (!bsv_has_padding(problem)) {
        *group = *problem;
        drop_grouping(group);
        return BSV_SUCCESS;
    }
    const bsv_matrix_size size = bsv_size_of_item(problem, batch, item);
    if (size.rows == 0)
        bsv_error_set(error, BSV_INVALID,
                      "expected whole numbers from 1 up to the %" PRId64 " x %" PRId64
                      " that is stored, or an item that --mask leaves out",
                      problem->operands[0].rows, problem->operands[0].columns);
    else if (define_sized(problem, size, group, error) == BSV_SUCCESS)
        return BSV_SUCCESS;
    return bsv_error_prefix(error, "its size is %.15g x %.15g",
                            stated_size(problem, batch, item, false),
                            stated_size(problem, batch, item, true));
}

bsv_code bsv_check_padded_source(const bsv_problem *problem, bool is_stored_dense,
                                 bsv_error *error) {
    if (is_stored_dense || !bsv_has_padding(problem))
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "--sizes is for dense arrays, as all items of a sparse batch or a sweep share "
                    "one pattern or basis");
}
