#include "core/summation.h"

#include <inttypes.h>
#include <string.h>

#include "core/kept_results.h"
#include "core/stage_values.h"

static bool is_summed(const bsv_summation *summation, int axis) {
    return summation->axes >> axis & 1;
}

/* Returns the name of an option that is given and only changes sums, or NULL. */
static const char *option_of_sums(const bsv_problem *problem) {
    if (problem->operands[BSV_WEIGHTS].is_given)
        return "weights";
    return problem->stages.asked.skip_failed ? "skip-failed" : NULL;
}

static bool asks_for_sums(const bsv_stage_options *asked) {
    return asked->mean_over || asked->sum_over || asked->histogram.count > 0;
}

bool bsv_mentions_sums(const bsv_problem *problem) {
    return asks_for_sums(&problem->stages.asked) || option_of_sums(problem) ||
           problem->stages.asked.broadening > 0;
}

static bsv_code check_options(const bsv_problem *problem, bsv_error *error) {
    const bsv_stage_options *asked = &problem->stages.asked;
    const bsv_operand *weights = &problem->operands[BSV_WEIGHTS];
    if (asked->mean_over && asked->sum_over)
        return BSV_FAIL(error, BSV_INVALID, "give only one of --mean-over and --sum-over");
    if (asked->broadening > 0 && asked->histogram.count == 0)
        return BSV_FAIL(error, BSV_INVALID, "--broadening is only for --histogram");
    if (option_of_sums(problem) && !asks_for_sums(asked))
        return BSV_FAIL(error, BSV_INVALID,
                        "--%s is only for --mean-over, --sum-over or --histogram",
                        option_of_sums(problem));
    if (weights->is_given && bsv_type_is_complex(weights->type))
        return BSV_FAIL(error, BSV_INVALID, "the weights are complex; expected real numbers");
    if (problem->options.keep_ill_conditioned && asks_for_sums(asked))
        return BSV_FAIL(error, BSV_INVALID,
                        "a sum takes only items that are ok, so --keep-ill-conditioned would keep "
                        "nothing; lower --rcond instead");
    return BSV_SUCCESS;
}

/* A negative axis counts from the last, as in NumPy. */
static bsv_code read_axes(const char *text, const bsv_shape *batch, bsv_summation *summation,
                          bsv_error *error) {
    if (!text || strcmp(text, "all") == 0) {
        summation->axes = (uint32_t)((UINT64_C(1) << batch->rank) - 1);
        return BSV_SUCCESS;
    }
    int64_t axes[BSV_MAX_RANK + 1];
    const int64_t count =
        bsv_min(bsv_parse_integers(text, axes, BSV_MAX_RANK + 1), BSV_MAX_RANK + 1);
    for (int64_t i = 0; i < count; i++) {
        const int64_t axis = axes[i] < 0 ? axes[i] + batch->rank : axes[i];
        const bool exists = axis >= 0 && axis < batch->rank;
        if (!exists || is_summed(summation, (int)axis))
            return BSV_FAIL(error, BSV_INVALID,
                            "--%s-over lists axis %" PRId64
                            "%s, and the batch has shape %s, whose axes count from 0",
                            summation->is_mean ? "mean" : "sum", axes[i], exists ? " twice" : "",
                            bsv_shape_text(batch).text);
        summation->axes |= UINT32_C(1) << axis;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_define_summation(bsv_problem *problem, const bsv_shape *batch, bsv_error *error) {
    const bsv_stage_options *asked = &problem->stages.asked;
    BSV_TRY(check_options(problem, error));
    problem->stages.sums = asks_for_sums(asked);
    if (!problem->stages.sums)
        return BSV_SUCCESS;
    bsv_summation *summation = &problem->stages.summation;
    *summation =
        (bsv_summation){.is_mean = !asked->sum_over, .ends_in_terms = true, .sums = 1, .terms = 1};
    BSV_TRY(
        read_axes(asked->sum_over ? asked->sum_over : asked->mean_over, batch, summation, error));
    for (int axis = 0; axis < batch->rank; axis++) {
        int64_t *count = is_summed(summation, axis) ? &summation->terms : &summation->sums;
        *count = bsv_mul(*count, batch->dims[axis]);
        if (batch->dims[axis] > 1)
            summation->ends_in_terms = is_summed(summation, axis);
    }
    return BSV_SUCCESS;
}

bsv_shape bsv_shape_of_sums(const bsv_summation *summation, const bsv_shape *batch) {
    bsv_shape shape = {0};
    for (int axis = 0; axis < batch->rank; axis++)
        if (!is_summed(summation, axis))
            shape.dims[shape.rank++] = batch->dims[axis];
    return shape;
}

/* Adds the histogram of a kept result, whose last axis goes with the values. */
static void define_histogram(const bsv_problem *problem, int source, bsv_problem *summed) {
    const bsv_result *kept = &problem->results[source];
    bsv_shape bins = bsv_shape_by_rows(problem, kept);
    const bsv_shape rest = bsv_shape_leading(&bins, bins.rank - 1);
    bins.dims[bins.rank - 1] = problem->stages.asked.histogram.count;
    bsv_text stem = {""};
    if (kept->role != BSV_VALUES)
        bsv_append(stem.text, sizeof stem.text, "%s_", kept->name);
    bsv_define_derived_result(summed, stem.text, "histogram", BSV_FLOAT64, bins, BSV_AS_BINS)
        ->source = source;
    bsv_define_derived_result(summed, stem.text, "below", BSV_FLOAT64, rest, BSV_AS_BELOW)->source =
        source;
    bsv_define_derived_result(summed, stem.text, "above", BSV_FLOAT64, rest, BSV_AS_ABOVE)->source =
        source;
}

static void define_total(const bsv_problem *problem, int source, bsv_problem *summed) {
    const bsv_result *kept = &problem->results[source];
    const bsv_shape shape = bsv_shape_by_rows(problem, kept);
    bsv_result *total = NULL;
    if (source > 0 && source == problem->rcond_result) {
        summed->rcond_result = summed->result_count;
        total =
            bsv_define_derived_result(summed, "rcond", "", kept->type, shape, BSV_AS_LEAST_RCOND);
    } else {
        total = bsv_define_derived_result(
            summed, kept->name, problem->stages.summation.is_mean ? "_mean" : "_sum",
            bsv_type_of(bsv_type_is_complex(kept->type), true), shape, BSV_AS_TOTAL);
    }
    total->source = source;
    total->place = kept->place;
    total->is_extra = kept->is_extra;
    total->role = kept->role;
}

bsv_problem bsv_as_summed(const bsv_problem *problem) {
    if (!problem->stages.sums)
        return *problem;
    bsv_problem summed = {
        problem->operation, problem->type, .options = problem->options,
        .stages = {.rows = problem->stages.rows, .row_count = problem->stages.row_count}};
    const int64_t bins = problem->stages.asked.histogram.count;
    for (int i = 0; i < problem->result_count; i++)
        (bins > 0 ? define_histogram : define_total)(problem, i, &summed);
    /* Callers get the edges after the histogram, as from NumPy, and these are the main results. */
    for (int i = 1; bins > 0 && i < summed.result_count; i++) {
        summed.results[i].place++;
        summed.results[i].is_extra = true;
    }
    if (bins > 0)
        bsv_define_derived_result(&summed, "edges", "", BSV_FLOAT64, (bsv_shape){1, {bins + 1}},
                                  BSV_AS_EDGES)
            ->place = 1;
    bsv_define_derived_result(&summed, "count", "", BSV_INT64, (bsv_shape){0}, BSV_AS_COUNT)
        ->is_extra = true;
    return summed;
}

int64_t bsv_item_of_term(const bsv_summation *summation, const bsv_shape *batch, int64_t sum,
                         int64_t term, int64_t *run) {
    int64_t item = 0, stride = 1;
    *run = 0;
    for (int axis = batch->rank - 1; axis >= 0; stride *= batch->dims[axis--]) {
        if (*run == 0 && batch->dims[axis] > 1 &&
            is_summed(summation, axis) != summation->ends_in_terms)
            *run = stride - item;
        int64_t *rest = is_summed(summation, axis) ? &term : &sum;
        item += *rest % batch->dims[axis] * stride;
        *rest /= batch->dims[axis];
    }
    if (*run == 0)
        *run = stride - item;
    return item;
}
