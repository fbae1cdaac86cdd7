#include "io/campaign_shapes.h"

#include <string.h>

#include "base/size.h"
#include "core/stages.h"

bsv_array *bsv_batched_array(bsv_source *source) {
    return source->sweep.terms ? &source->weights : &source->array;
}

bool bsv_is_in_input_file(const bsv_source *source) {
    return !source->location.names_file && source->sweep.grid.axes == 0;
}

static int rank_of(const bsv_source *source) {
    return (source->sweep.terms ? &source->weights : &source->array)->shape.rank;
}

static bool is_rhs(const bsv_source_set *set, int input) {
    return bsv_is_rhs(set->problem.operation, input);
}

/* Returns the axes of a stored item, for any input but b and pairs of sizes. */
static int item_rank_of(const bsv_source *source, int input) {
    if (source->sweep.terms || source->is_sparse || source->is_packed || input == BSV_ROW_WEIGHTS)
        return 1;
    if (input == BSV_PROJECT && rank_of(source) == 1)
        return 1;
    return input < BSV_FIRST_STAGE_INPUT || input == BSV_OFFSET || input == BSV_PROJECT ? 2 : 0;
}

/* Returns the axes of an item of b, which has the batch axes of A first, or those of the built A.
 * Returns 0 if it could be either. */
static int item_rank_of_b(const bsv_source_set *set, int of_a, int of_built) {
    const int rank = rank_of(&set->sources[1]);
    if (set->problem.options.b_items)
        return set->problem.options.b_items == BSV_B_VECTORS ? 1 : 2;
    if (rank - of_a == 2 && rank - of_built == 1)
        return 0;
    return rank <= of_a + 1 || rank == of_built + 1 ? 1 : 2;
}

static bsv_code refuse(const bsv_source *source, const char *expected, bsv_error *error) {
    const bsv_shape shape = bsv_source_shape(source, false);
    bsv_error_set(error, BSV_INVALID, "found shape %s; %s", bsv_shape_text(&shape).text, expected);
    return bsv_source_blame(source, error);
}

static bsv_code find_axes_of_b(const bsv_source_set *set, bsv_file_axes *axes, bsv_error *error) {
    const bsv_source *b = &set->sources[1];
    const int item_rank = item_rank_of_b(set, axes->own[0], axes->rank);
    axes->own[1] = rank_of(b) - item_rank;
    if (item_rank == 0)
        return refuse(b, "that could be vectors or matrices, so give --b-items", error);
    if (axes->own[1] < 0 ||
        (axes->own[1] > 0 && axes->own[1] < axes->own[0] && !set->problem.options.b_items))
        return refuse(b, "expected the batch axes of A, and then a vector or a matrix", error);
    axes->rank = (int)bsv_max(axes->rank, axes->own[1]);
    return BSV_SUCCESS;
}

static bsv_code find_axes_of_sizes(const bsv_source_set *set, bsv_file_axes *axes,
                                   bsv_error *error) {
    const bsv_source *sizes = &set->sources[BSV_SIZES];
    const int leading = rank_of(sizes) - 1;
    if (leading < 0 || sizes->array.shape.dims[leading] != 2)
        return BSV_SUCCESS;
    axes->has_size_pairs = set->problem.stages.has_size_pairs || leading == axes->rank;
    axes->own[BSV_SIZES] -= axes->has_size_pairs;
    if (!axes->has_size_pairs && leading == axes->own[0])
        return refuse(sizes, "store pairs of rows and columns after all axes of the batch", error);
    return BSV_SUCCESS;
}

bsv_code bsv_file_axes_of(const bsv_source_set *set, bool joins, bsv_file_axes *axes,
                          bsv_error *error) {
    *axes = (bsv_file_axes){0};
    for (BSV_EACH_INPUT(i, &set->problem)) {
        const bsv_source *source = &set->sources[i];
        if (is_rhs(set, i) || (i > 0 && source->location.names_file))
            continue;
        axes->own[i] = rank_of(source) - item_rank_of(source, i);
        if (axes->own[i] < 0)
            return refuse(source, "that lacks the axes of one item", error);
        if (i < BSV_FIRST_STAGE_INPUT || bsv_goes_into_a(i))
            axes->rank = (int)bsv_max(axes->rank, axes->own[i]);
    }
    if (is_rhs(set, 1) && bsv_is_in_input_file(&set->sources[1]))
        BSV_TRY(find_axes_of_b(set, axes, error));
    if (bsv_has_padding(&set->problem) && bsv_is_in_input_file(&set->sources[BSV_SIZES]))
        BSV_TRY(find_axes_of_sizes(set, axes, error));
    for (BSV_EACH_INPUT(i, &set->problem))
        if (axes->own[i] > axes->rank || axes->rank + 4 > BSV_MAX_RANK)
            return refuse(&set->sources[i],
                          "that has more batch axes than its file's batch may have", error);
    axes->is_joined = joins && axes->rank > 0;
    return BSV_SUCCESS;
}

/* Puts `count` axes of length 1 before those of a source. */
static void add_axes(bsv_source *source, int count) {
    bsv_shape *shape = &bsv_batched_array(source)->shape;
    *shape = bsv_shape_padded(shape, shape->rank + count);
    memmove(source->dimensions + count, source->dimensions,
            (size_t)(BSV_MAX_RANK - count) * sizeof(bsv_text));
    memset(source->dimensions, 0, (size_t)count * sizeof(bsv_text));
    source->added_axes = count;
}

bsv_code bsv_campaign_widen(const bsv_campaign *campaign, bsv_source_set *set, bsv_error *error) {
    bsv_file_axes axes;
    BSV_TRY(bsv_file_axes_of(set, campaign->joins, &axes, error));
    set->problem.stages.has_size_pairs |= axes.has_size_pairs;
    for (BSV_EACH_INPUT(i, &set->problem)) {
        bsv_source *source = &set->sources[i];
        bsv_array *array = bsv_batched_array(source);
        if (i > 0 && source->location.names_file)
            continue;
        if (i == BSV_PROJECT &&
            array->shape.rank == 1) { /* one vector becomes a matrix of one column */
            const int64_t n = array->shape.dims[0];
            array->shape = set->problem.operands[i].column_major ? (bsv_shape){2, {1, n}}
                                                                 : (bsv_shape){2, {n, 1}};
        }
        add_axes(source, axes.rank + !axes.is_joined - axes.own[i]);
        if (!bsv_is_in_input_file(source))
            continue;
        array->shape.dims[0] = campaign->starts[campaign->files->count];
        array->stored.chunk_rows = 1;
        array->stored.may_be_unwritten = campaign->may_be_unwritten;
        if (bsv_check_countable(&array->shape, error))
            return bsv_source_blame(source, error);
    }
    return BSV_SUCCESS;
}

static bool has_axis_of_files(const bsv_campaign *campaign, const bsv_problem *problem,
                              const bsv_shape *batch) {
    return batch->rank == problem->operands[0].batch.rank &&
           batch->dims[0] == campaign->starts[campaign->files->count];
}

static bool fits(const bsv_campaign *campaign, const bsv_source_set *set, const bsv_shape *shapes) {
    bsv_problem trial = set->problem;
    bsv_shape batch;
    bsv_error unused;
    return bsv_staged_problem_define(&trial, shapes, &batch, &unused) == BSV_SUCCESS &&
           has_axis_of_files(campaign, &trial, &batch);
}

/* A b from another file has the batch axes of the campaign, or else those of each file. Its meaning
 * must not hang on the number of files, so it is refused if it fits in both ways. */
static bsv_code settle_other_b(const bsv_campaign *campaign, bsv_source_set *set, bsv_shape *shapes,
                               bsv_error *error) {
    bsv_source *b = &set->sources[1];
    const int added = set->sources[0].added_axes;
    if (!is_rhs(set, 1) || !b->location.names_file || set->problem.options.b_items || added == 0 ||
        shapes[1].rank < 2 || shapes[1].rank + added > BSV_MAX_RANK)
        return BSV_SUCCESS;
    const bsv_shape stored = shapes[1];
    const bool fits_whole = fits(campaign, set, shapes);
    shapes[1] = bsv_shape_padded(&stored, stored.rank + added);
    if (fits_whole && fits(campaign, set, shapes))
        return refuse(
            b, "that could be vectors for each file or matrices for all, so give --b-items", error);
    if (fits_whole)
        shapes[1] = stored;
    else
        add_axes(b, added);
    return BSV_SUCCESS;
}

bsv_code bsv_campaign_define(const bsv_campaign *campaign, bsv_source_set *set, bsv_shape *shapes,
                             bsv_shape *batch, bsv_error *error) {
    BSV_TRY(settle_other_b(campaign, set, shapes, error));
    BSV_TRY(bsv_staged_problem_define(&set->problem, shapes, batch, error));
    if (has_axis_of_files(campaign, &set->problem, batch))
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "the batch would have shape %s, whose first axis is not that of the files; "
                    "an array that adds axes must be in each file, and with --grid each file must "
                    "be solved by itself, and the outputs merged",
                    bsv_shape_text(batch).text);
}
